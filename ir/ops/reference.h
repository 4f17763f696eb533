/* What the descriptors of several families share: checks of types, and walks over tensors. */
#ifndef QCC_IR_OPS_REFERENCE_H
#define QCC_IR_OPS_REFERENCE_H

#include "ir/graph.h"
#include "qcc/functions.h"

#include <string.h>

/* Operand `operand` must have an element type that QCC_ON_F32 and its kin allow. */
bool infer_accepts(Infer *s, int operand, unsigned traits);
/* A list attribute must have an entry for each axis of operand 0. */
bool infer_per_axis(Infer *s, int count, const char *name);
/* Gives the result that shape. */
bool infer_shape(Infer *s, Elem elem, Dims shape);

/* The schema of AxisAttrs. */
extern const AttrDesc axis_schema[];

/* Coordinates in a tensor, and its element's number in row-major order. */
typedef struct {
    int64_t at[MAX_RANK];
    int64_t index;
} Place;

/* Walks in row-major order; the body may read `p`, a Place. */
#define FOR_EACH_PLACE(p, t)                                                                       \
    for (Place p = {.index = tensor_elements(t) ? 0 : -1}; (p).index >= 0; place_next(&(p), t))

static inline void place_next(Place *p, const Tensor *t) {
    int axis = t->rank - 1;
    while (axis >= 0 && ++p->at[axis] == t->shape[axis])
        p->at[axis--] = 0;
    p->index = axis < 0 ? -1 : p->index + 1;
}

/* The element of `t` at coordinates of rank `rank`, to which `t` broadcasts. */
static inline int64_t tensor_index(const Tensor *t, const int64_t *at, int rank) {
    int64_t index = 0;
    for (int i = 0; i < t->rank; i++)
        index = index * t->shape[i] + (t->shape[i] == 1 ? 0 : at[rank - t->rank + i]);
    return index;
}

static inline float *tensor_floats(const Tensor *t) {
    return t->data;
}

/* Between tensors of one element type. */
static inline void tensor_move(Tensor *to, int64_t i, const Tensor *from, int64_t j,
                               int64_t count) {
    size_t size = elem_size(to->elem);
    memcpy((char *)to->data + (size_t)i * size, (char *)from->data + (size_t)j * size,
           (size_t)count * size);
}

/* The lines of a tensor along one axis. Element k of line i is line_start(lines, i) + k * step. */
typedef struct {
    int64_t count, length, step;
} Lines;

Lines tensor_lines(const Tensor *t, int64_t axis);

static inline int64_t line_start(Lines lines, int64_t i) {
    return i / lines.step * lines.length * lines.step + i % lines.step;
}

/* to[i] = f(to[i], from[j]) */
void tensor_combine(QccFunction f, Tensor *to, int64_t i, const Tensor *from, int64_t j);
/* The scale of a channel of operand 0, which is quantized. */
float operand_scale(const Eval *e, int64_t channel);
/* The stored - zero point that element i of that operand was made from. */
int32_t operand_steps(const Eval *e, int64_t i);

#endif
