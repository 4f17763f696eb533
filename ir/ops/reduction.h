/* Operators that look along axes. */
#ifndef QCC_IR_OPS_REDUCTION_H
#define QCC_IR_OPS_REDUCTION_H

#include "ir/attr.h"

/* reduce_sum, reduce_mean, reduce_max, reduce_min, reduce_prod: the axes stay, with extent 1. */
typedef struct {
    Ints axes; /* ascending */
} ReduceAttrs;

/* arg_max(x) and arg_min(x) give i64; the axis stays, with extent 1. */
typedef struct {
    int64_t axis;
    bool last; /* which of equal elements wins */
} ArgAttrs;

/* top_k(x) gives sorted values and their i64 indices; the earlier of equal elements comes first. */
typedef struct {
    int64_t axis;
    Dim k;
    bool smallest;
} TopKAttrs;

typedef struct {
    int64_t axis;
    bool exclusive, reverse;
} CumsumAttrs;

/* layer_norm(x, scale?, bias?) over the last axis, with scale and bias of that length. */
typedef struct {
    float epsilon;
} LayerNormAttrs;

/* batch_norm(x, scale, bias, mean?, variance?) with channels last. */
typedef struct {
    float epsilon;
    bool batch_statistics; /* ignores the stored mean and variance, as in training */
} BatchNormAttrs;

/* lrn(x) = x / (bias + alpha * sum of squares)^beta, over the channels (last axis) from
 * c - before to c + after. */
typedef struct {
    int64_t before, after;
    float alpha, beta, bias;
} LrnAttrs;

#endif
