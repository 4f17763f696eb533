/* The parameters of the operators that fold or rank along axes, on any device. */
#ifndef QCC_RUNTIME_OPS_REDUCTION_H
#define QCC_RUNTIME_OPS_REDUCTION_H

#include "qcc/functions.h"
#include "runtime/ops/view.h"
#include "runtime/ops/walk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* X(operator, function, whether it is a mean) */
#define QCC_REDUCTIONS(X)                                                                          \
    X(reduce_sum, QCC_FN_ADD, false)                                                               \
    X(reduce_mean, QCC_FN_ADD, true)                                                               \
    X(reduce_max, QCC_FN_MAX, false)                                                               \
    X(reduce_min, QCC_FN_MIN, false)                                                               \
    X(reduce_prod, QCC_FN_MUL, false)

typedef struct {
    QccFunction function;
    bool mean;
    bool exact;        /* stored bytes are added as integers */
    bool ends_reduced; /* so floats are folded in lanes */
    QccWalk kept, reduced;
    int64_t columns; /* the innermost axes, if they are kept; not in `kept` */
    int64_t run;     /* the innermost axes, if they are reduced; not in `reduced` */
    int64_t cells;
} QccReduction;

QccReduction qcc_reduction(const QccCall *call, QccFunction function, bool mean);

/* Elements of every type become integer keys, the best the largest. */
typedef struct {
    QccLines from, to;
    int64_t flip; /* all ones where the smallest is best; an integer's key is its xor with this */
    int64_t nan_key;
    bool last;
} QccRanking;

/* Of arg_max, arg_min or top_k. */
QccRanking qcc_ranking(const QccCall *call, bool smallest);

QCC_COMMON int64_t qcc_real_key(const QccRanking *r, float value) {
    int64_t size = qcc_float_bits(fabsf(value));
    return value == value ? (value < 0 ? -size : size) ^ r->flip : r->nan_key;
}

typedef struct {
    int64_t before, after; /* at most the channel count */
    float alpha, beta, bias;
} QccLrn;

QccLrn qcc_lrn(const QccCall *call);

#ifdef __cplusplus
}
#endif

#endif
