#include "runtime/ops/reduction.h"

static bool is_exact(const QccCall *call, const QccReduction *p) {
    int64_t axes[QCC_MAX_RANK];
    int count = qcc_param_ints(call, "axes", axes, QCC_MAX_RANK);
    return p->mean && call->in->scale_count && count && axes[count - 1] - axes[0] < count &&
           axes[count - 1] < call->in->rank - 1 && p->cells <= QCC_EXACT_CELLS;
}

QccReduction qcc_reduction(const QccCall *call, QccFunction function, bool mean) {
    const QccView *x = call->in, *y = call->out;
    QccReduction p = {function, mean};
    for (int i = 0; i < x->rank; i++) {
        qcc_walk_push(y->shape[i] == 1 ? &p.reduced : &p.kept,
                      (QccWalkAxis){x->shape[i], {qcc_view_stride(x, i)}});
        p.ends_reduced = x->shape[i] == 1 ? p.ends_reduced : y->shape[i] == 1;
    }
    p.cells = qcc_walk_steps(&p.reduced);
    p.exact = is_exact(call, &p);
    p.run = p.ends_reduced && !p.exact ? qcc_walk_pop(&p.reduced).extent : 1;
    p.columns = p.ends_reduced ? 1 : qcc_walk_pop(&p.kept).extent;
    return p;
}

QccRanking qcc_ranking(const QccCall *call, bool smallest) {
    int64_t axis = qcc_param_int(call, "axis");
    /* To top_k NaN is the largest number; to arg_max and arg_min it is the best. */
    bool is_top_k = call->out_count == 2;
    return (QccRanking){qcc_lines(call->in, axis), qcc_lines(call->out, axis), -(int64_t)smallest,
                        is_top_k && smallest ? INT64_MIN : INT64_MAX, qcc_param_int(call, "last")};
}

QccLrn qcc_lrn(const QccCall *call) {
    int64_t channels = call->in->shape[call->in->rank - 1];
    return (QccLrn){qcc_min(qcc_param_int(call, "before"), channels),
                    qcc_min(qcc_param_int(call, "after"), channels), qcc_param_float(call, "alpha"),
                    qcc_param_float(call, "beta"), qcc_param_float(call, "bias")};
}
