#include "runtime/ops/movement.h"

#include <inttypes.h>

QccWalk qcc_broadcast_walk(const QccCall *call) {
    const QccView *y = call->out;
    QccWalk walk = {0};
    for (int i = 0; i < y->rank; i++) {
        QccWalkAxis axis = {y->shape[i]};
        for (int k = 0; k < call->in_count; k++)
            axis.stride[k] = qcc_broadcast_stride(&call->in[k], i, y->rank);
        qcc_walk_push(&walk, axis);
    }
    return walk;
}

static QccMove strided_move(const QccView *y, int64_t start, const int64_t *strides) {
    QccMove move = {start};
    for (int i = 0; i < y->rank; i++)
        qcc_walk_push(&move.walk, (QccWalkAxis){y->shape[i], {strides[i], qcc_view_stride(y, i)}});
    return move;
}

QccMove qcc_transpose_move(const QccCall *call) {
    int64_t perm[QCC_MAX_RANK] = {0}, strides[QCC_MAX_RANK] = {0};
    qcc_param_ints(call, "perm", perm, QCC_MAX_RANK);
    for (int i = 0; i < call->out->rank; i++)
        strides[i] = qcc_view_stride(call->in, perm[i]);
    return strided_move(call->out, 0, strides);
}

QccMove qcc_slice_move(const QccCall *call) {
    int64_t starts[QCC_MAX_RANK] = {0}, strides[QCC_MAX_RANK] = {0}, start = 0;
    qcc_param_ints(call, "starts", starts, QCC_MAX_RANK);
    qcc_param_ints(call, "steps", strides, QCC_MAX_RANK);
    for (int i = 0; i < call->out->rank; i++) {
        start += starts[i] * qcc_view_stride(call->in, i);
        strides[i] = call->out->shape[i] > 1 ? strides[i] * qcc_view_stride(call->in, i) : 0;
    }
    return strided_move(call->out, start, strides);
}

QccMove qcc_expand_move(const QccCall *call) {
    int64_t strides[QCC_MAX_RANK] = {0};
    for (int i = 0; i < call->out->rank; i++)
        strides[i] = qcc_broadcast_stride(call->in, i, call->out->rank);
    return strided_move(call->out, 0, strides);
}

int qcc_contiguous_axis(const QccWalk *walk) {
    int axis = walk->rank - 1;
    while (axis >= 0 && walk->axes[axis].stride[QCC_FROM] != 1)
        axis--;
    return axis;
}

QccPadding qcc_padding(const QccCall *call) {
    static const char *const modes[] = {QCC_PAD_MODES, NULL};
    const QccView *x = call->in, *y = call->out;
    QccPadding p = {(QccPadMode)qcc_param_choice(call, "mode", modes), .axis = y->rank - 1};
    qcc_param_ints(call, "before", p.before, QCC_MAX_RANK);
    while (p.axis > 0 && x->shape[p.axis] == y->shape[p.axis])
        p.axis--;
    p.rows = qcc_view_product(y, 0, p.axis);
    p.in = y->rank ? x->shape[p.axis] : 1;
    p.out = y->rank ? y->shape[p.axis] : 1;
    p.inner = qcc_view_stride(y, p.axis);
    bool shifts_scales = p.axis == y->rank - 1 && (x->scale_count > 1 || y->scale_count > 1);
    p.copies = !shifts_scales && qcc_views_agree(x, y, 0);
    return p;
}

static QccIndexing indexing(const QccCall *call, int axis, int depth, int64_t run) {
    static const char *const modes[] = {QCC_SCATTER_MODES, NULL};
    static const QccFunction merges[] = {QCC_SCATTER_FUNCTIONS};
    return (QccIndexing){.axis = axis,
                         .depth = depth,
                         .run = run,
                         .merge = merges[qcc_param_choice(call, "mode", modes)]};
}

QccIndexing qcc_index_slices(const QccCall *call) {
    int axis = (int)qcc_param_int(call, "axis");
    QccLines x = qcc_lines(&call->in[QCC_DATA], axis);
    QccIndexing p = indexing(call, axis, 1, x.inner);
    qcc_walk_push(&p.picks, (QccWalkAxis){x.outer, {x.length * x.inner, 0}});
    qcc_walk_push(&p.picks, (QccWalkAxis){qcc_view_elements(&call->in[QCC_INDICES]), {0, 1}});
    return p;
}

QccIndexing qcc_index_elements(const QccCall *call) {
    const QccView *x = &call->in[QCC_DATA], *indices = &call->in[QCC_INDICES];
    QccIndexing p = indexing(call, (int)qcc_param_int(call, "axis"), 1, 1);
    for (int i = 0; i < indices->rank; i++)
        qcc_walk_push(&p.picks, (QccWalkAxis){indices->shape[i],
                                              {i == p.axis ? 0 : qcc_view_stride(x, i),
                                               qcc_view_stride(indices, i)}});
    return p;
}

QccIndexing qcc_index_tuples(const QccCall *call) {
    const QccView *x = &call->in[QCC_DATA], *indices = &call->in[QCC_INDICES];
    int axis = (int)qcc_param_int(call, "batch_axes"),
        depth = (int)indices->shape[indices->rank - 1];
    QccIndexing p = indexing(call, axis, depth, qcc_view_product(x, axis + depth, x->rank));
    for (int i = 0; i < indices->rank - 1; i++)
        qcc_walk_push(&p.picks, (QccWalkAxis){indices->shape[i],
                                              {i < axis ? qcc_view_stride(x, i) : 0,
                                               qcc_view_stride(indices, i)}});
    return p;
}

void qcc_refuse_index(QccCall *call, int64_t index, int64_t extent) {
    qcc_call_fail(call, QCC_BAD_DATA, "index %" PRId64 " is out of range for an extent of %" PRId64,
                  index, extent);
}

QccStatus qcc_dims_pack(QccCall *call) {
    return qcc_param_ints(call, "values", NULL, 0) <= QCC_MOST_DIMS
               ? QCC_OK
               : qcc_call_fail(call, QCC_UNSUPPORTED, "has over %d values", QCC_MOST_DIMS);
}
