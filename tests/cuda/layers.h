/* Builds layers with random weights, whose results stay spread over u8 however many follow. */
#ifndef QCC_TESTS_CUDA_LAYERS_H
#define QCC_TESTS_CUDA_LAYERS_H

#include "ir/ops/product.h"
#include "tests/support/test.h"

/* A square window, padded by half its side. A zero stands for 1. */
typedef struct {
    int64_t outputs, kernel, stride, groups;
    QccActivation act; /* a clip is to 0..1 */
    Value *residual;
    bool float_result;
} Conv;

/* In INT8 if `x` is quantized. */
Value *add_conv(Fixture *t, Value *x, Conv conv);
/* Makes the node of `v` quantize its result. */
Value *with_scales(Fixture *t, Value *v, const Quant *quant);
int64_t channels_of(const Value *v);

#endif
