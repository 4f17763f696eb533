/* A row-major walk through a few tensors at once, each with its own strides. Axes that run on
 * into each other in all of them are merged, so that inner loops are as long as they can be. */
#ifndef QCC_RUNTIME_OPS_WALK_H
#define QCC_RUNTIME_OPS_WALK_H

#include "runtime/kernel.h"

enum { QCC_WALK_TENSORS = 3 };

typedef struct {
    int64_t extent;
    int64_t stride[QCC_WALK_TENSORS]; /* in elements */
} QccWalkAxis;

/* All zeros is a walk of one step. */
typedef struct {
    int rank;
    QccWalkAxis axes[QCC_MAX_RANK];
} QccWalk;

/* Adds an axis inside those so far. */
static inline void qcc_walk_push(QccWalk *w, QccWalkAxis axis) {
    if (axis.extent == 1)
        return;
    bool merges = w->rank > 0;
    for (int k = 0; merges && k < QCC_WALK_TENSORS; k++)
        merges = w->axes[w->rank - 1].stride[k] == axis.stride[k] * axis.extent;
    if (merges)
        axis.extent *= w->axes[--w->rank].extent;
    w->axes[w->rank++] = axis;
}

/* Takes out an axis for the caller to loop over. */
static inline QccWalkAxis qcc_walk_take(QccWalk *w, int i) {
    QccWalkAxis axis = w->axes[i];
    for (w->rank--; i < w->rank; i++)
        w->axes[i] = w->axes[i + 1];
    return axis;
}

/* Takes the innermost, or gives one of extent 1. */
static inline QccWalkAxis qcc_walk_pop(QccWalk *w) {
    return w->rank ? qcc_walk_take(w, w->rank - 1) : (QccWalkAxis){1};
}

static inline int64_t qcc_walk_steps(const QccWalk *w) {
    int64_t steps = 1;
    for (int i = 0; i < w->rank; i++)
        steps *= w->axes[i].extent;
    return steps;
}

static inline int64_t qcc_walk_offset(const QccWalk *w, int tensor, int64_t step) {
    int64_t offset = 0;
    for (int i = w->rank - 1; i > 0; i--) {
        offset += step % w->axes[i].extent * w->axes[i].stride[tensor];
        step /= w->axes[i].extent;
    }
    return w->rank ? offset + step * w->axes[0].stride[tensor] : 0;
}

static inline int64_t qcc_view_stride(const QccView *v, int64_t axis) {
    return qcc_view_product(v, (int)axis + 1, v->rank);
}

/* The stride of `v` along an axis of a tensor of rank `rank` to which it broadcasts. */
static inline int64_t qcc_broadcast_stride(const QccView *v, int axis, int rank) {
    axis -= rank - v->rank;
    return axis < 0 || v->shape[axis] == 1 ? 0 : qcc_view_stride(v, axis);
}

/* A tensor seen as [outer, length, inner] around one axis. */
typedef struct {
    int64_t outer, length, inner;
} QccLines;

static inline QccLines qcc_lines(const QccView *v, int64_t axis) {
    return (QccLines){qcc_view_product(v, 0, (int)axis), v->shape[axis], qcc_view_stride(v, axis)};
}

/* Where line i of outer * inner begins. */
static inline int64_t qcc_line_start(QccLines lines, int64_t i) {
    return i / lines.inner * lines.length * lines.inner + i % lines.inner;
}

#endif
