/* Where the operators that move elements take them from, on any device. */
#ifndef QCC_RUNTIME_OPS_MOVEMENT_H
#define QCC_RUNTIME_OPS_MOVEMENT_H

#include "qcc/functions.h"
#include "qcc/sampling.h"
#include "runtime/ops/view.h"
#include "runtime/ops/walk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Through the result, with the strides of each operand. */
QccWalk qcc_broadcast_walk(const QccCall *call);

enum { QCC_FROM, QCC_TO };

/* A walk through the result, with those two strides. */
typedef struct {
    int64_t start; /* in the operand */
    QccWalk walk;
} QccMove;

QccMove qcc_transpose_move(const QccCall *call);
QccMove qcc_slice_move(const QccCall *call);
QccMove qcc_expand_move(const QccCall *call);
/* The innermost axis along which the operand is contiguous, or -1. */
int qcc_contiguous_axis(const QccWalk *walk);

/* The result is rows: the last padded axis, and all that lies inside it. */
typedef struct {
    QccPadMode mode;
    int64_t before[QCC_MAX_RANK];
    int axis; /* -1 for a scalar */
    int64_t rows, in, out, inner;
    bool copies; /* nothing needs converting */
} QccPadding;

QccPadding qcc_padding(const QccCall *call);

enum { QCC_DATA, QCC_INDICES, QCC_UPDATES };

/* A gather or a scatter. Each index, or tuple of them, picks a run of the data. */
typedef struct {
    /* For each pick: where the data's other coordinates put it, and where its indices are. */
    QccWalk picks;
    int axis, depth; /* the axes of the data that the indices count along */
    int64_t run;
    QccFunction merge; /* of a scatter */
} QccIndexing;

QccIndexing qcc_index_slices(const QccCall *call);
QccIndexing qcc_index_elements(const QccCall *call);
QccIndexing qcc_index_tuples(const QccCall *call);
void qcc_refuse_index(QccCall *call, int64_t index, int64_t extent);

/* The values of `dims` have to fit in a plan, or in the arguments of a launch. */
enum { QCC_MOST_DIMS = 256 };

QccStatus qcc_dims_pack(QccCall *call);

#ifdef __cplusplus
}
#endif

#endif
