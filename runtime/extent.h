/* Evaluates a program's shape expressions. */
#ifndef QCC_RUNTIME_EXTENT_H
#define QCC_RUNTIME_EXTENT_H

#include "qcc/program.h"
#include "runtime/kernel.h"

#define QCC_MAX_ELEMENTS ((int64_t)1 << 34)

/* The state of one expression. */
typedef struct {
    int64_t value;     /* a count that is not yet found stands at its bound */
    int64_t low, high; /* over all that the counts can be */
    bool invalid;      /* it overflowed or divided by zero, and its value is 0 */
    bool late;         /* it depends on a count */
    bool given;        /* a symbol or a count whose value has been set */
} QccExtent;

/* Updates all rows from those that are given. Other symbols take their typical values. */
void qcc_extents_evaluate(const QccProgram *program, QccExtent *extents);

static inline QccExtent qcc_extent(const QccExtent *extents, QccDim dim) {
    return dim < 0 ? extents[QCC_EXPR(dim)] : (QccExtent){dim, dim, dim};
}

/* Whether any of them depends on a count. `dims` may be NULL. */
bool qcc_any_late(const QccExtent *extents, const QccDim *dims, int count);

/* Each fills `shape` and returns the number of elements, or -1 if there can be no such tensor.
 * The second gives the largest that the counts allow. */
int64_t qcc_shape_now(const QccExtent *extents, const QccTensorDesc *t, int64_t *shape);
int64_t qcc_shape_bound(const QccExtent *extents, const QccTensorDesc *t, int64_t *shape);

typedef struct {
    char text[QCC_MAX_RANK * 22 + 3];
} QccShapeText;

/* As in "[1, 3, 224, 224]". */
QccShapeText qcc_shape_text(int rank, const int64_t *shape);

#endif
