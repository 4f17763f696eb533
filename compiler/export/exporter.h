/* What the rows of the export tables work with. Each value is held as a term of real numbers: a
 * quantized one has just been through QuantizeLinear and DequantizeLinear. */
#ifndef QCC_COMPILER_EXPORT_EXPORTER_H
#define QCC_COMPILER_EXPORT_EXPORTER_H

#include "compiler/export/term.h"
#include "ir/graph.h"
#include "ir/map.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/product.h"

/* Axis i of a term is axis[i] of its value. A transpose only changes this, so a term is transposed
 * only for a reader that needs another order, and images stay in ONNX's from layer to layer. */
typedef struct {
    int rank;
    int64_t axis[MAX_RANK];
} Order;

#define CHANNELS_FIRST ((Order){4, {0, 3, 1, 2}})

Order order_plain(int rank);
/* Where a term in that order has the value's axis. */
int64_t order_place(Order order, int64_t axis);

typedef struct {
    Term *term;
    Order order;
} Form;
typedef LIST(Form) Forms;

typedef struct Exporter Exporter;

/* A table ends with {0}. */
typedef struct {
    Opcode op;
    void (*write)(Exporter *e);
    const char *name; /* ONNX's operator, for a function that serves several rows */
} ExportRow;

struct Exporter {
    Arena *arena;
    Diag *diag;
    bool symmetric, failed;
    Forms *forms; /* by value id; the first is as it was made */
    Map dims;     /* terms, by the text of a dimension */

    const Node *node;
    const ExportRow *row;
    /* The order that spares the node's largest operand a transpose, if the node can take any. */
    Order order;
};

#define TABLE(name) extern const ExportRow export_##name##_rows[];
#include "compiler/export/tables.def"
#undef TABLE

/* Reports against the node. The row may go on, and need not set its results. */
void export_refuse(Exporter *e, const char *what);

/* values.c. An operand of lower rank is lined up to broadcast; an omitted one gives NULL. */
Term *export_operand_as(Exporter *e, int index, Order order);
/* These two leave an evened value as it is held. */
Term *export_held_operand(Exporter *e, int index, Order order);
void export_held_result(Exporter *e, int index, Term *term, Order order);
/* In e->order, and in the value's own. */
Term *export_operand(Exporter *e, int index);
Term *export_plain_operand(Exporter *e, int index);
/* These round the term if the result is quantized. */
void export_result_as(Exporter *e, int index, Term *term, Order order);
void export_result(Exporter *e, Term *term);
void export_plain_result(Exporter *e, int index, Term *term);

/* quantized.c. The one scale of a quantized activation: the largest, if it has several. */
float export_scale(const Value *v);
/* Whether `v` is held with each channel multiplied by export_scale over its own scale, so that the
 * file needs only one. A layer has those factors in its weights; any other node needs a Mul. */
bool export_is_evened(const Value *v);
Term *export_evening(Exporter *e, Term *x, const Value *v, Order order, bool undo);
/* `term`, which is in `order` or has one scale, as `v` stores it. Accepts a float `v`. */
Term *export_rounded_like(Exporter *e, Term *term, const Value *v, Order order);
Term *export_rounded(Exporter *e, Term *term, const Quant *quant, int64_t axis);
/* The real numbers of a u8, i8 or i32 constant. */
Term *export_dequantized(Exporter *e, Term *stored, const Quant *quant, int64_t axis);

/* dims.c. Lets later nodes read the symbols and counts among the extents of `v` off its term. */
void export_learn_dims(Exporter *e, const Value *v);
/* As i64[1], and as a vector. */
Term *export_dim(Exporter *e, Dim d);
Term *export_dims(Exporter *e, Dims dims);
/* A list with an entry for each axis, in e->order. */
Term *export_per_axis(Exporter *e, Dims dims);
/* 0 up to `count`, as i64. */
Term *export_range(Exporter *e, Dim count);

/* elementwise.c */
Term *export_activation(Exporter *e, QccActivation act, Term *x, UnaryAttrs a);

/* pool.c. Images are CHANNELS_FIRST. Padding that is not fixed takes a Pad node. */
bool window_has_fixed_padding(const Window *w);
Term *export_padded(Exporter *e, Term *x, const Window *w, float value);
Term *with_window(Term *node, const Window *w, Ints kernel, bool pads);

/* emit.c */
#define EMIT(e, op, ...)                                                                           \
    emit(e, op, (int)(sizeof((Term *[]){__VA_ARGS__}) / sizeof(Term *)), (Term *[]){__VA_ARGS__})
Term *emit(Exporter *e, const char *op, int in_count, Term *const *in);
Term *emit_scalar(Exporter *e, Elem elem, double value);
Term *emit_float(Exporter *e, double value);
Term *emit_ints(Exporter *e, Ints values);
Term *emit_floats(Exporter *e, Floats values);
Term *emit_cast(Exporter *e, Term *x, Elem to);
Term *emit_reshape(Exporter *e, Term *x, Dims shape);
/* Transposes a constant at once. */
Term *emit_transpose(Exporter *e, Term *x, Ints perm);
Term *emit_slice(Exporter *e, Term *x, int64_t axis, int64_t begin, int64_t end);
Term *emit_concat(Exporter *e, Term *a, Term *b, int64_t axis);

#endif
