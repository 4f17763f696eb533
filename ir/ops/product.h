/* The operators that multiply and sum: where the time goes, and what INT8 is for. Each is INT8
 * if its first operand is quantized, and float otherwise. */
#ifndef QCC_IR_OPS_PRODUCT_H
#define QCC_IR_OPS_PRODUCT_H

#include "ir/ops/window.h"
#include "qcc/arithmetic.h"

/* The operands of conv and linear. The bias, f32[outputs], and the residual may be omitted.
 * The residual has the result's shape, and is f32 or quantized whatever the others are. */
enum { LAYER_INPUT, LAYER_WEIGHT, LAYER_BIAS, LAYER_RESIDUAL };

/* conv: x[batch, height, width, inputs] with weight[outputs, height, width, inputs / groups].
 * linear: x[..., inputs] with weight[outputs, inputs]; it has no window or groups.
 *
 * In INT8 the weight is an i8 constant whose scales include those of x:
 *   t = fma(sum of w * (x - zero point of x), scale of w, bias)
 * In float t = sum + bias. Then result = act(t + residual). */
typedef struct {
    Window window;
    int64_t groups; /* 0 means 1 */
    QccActivation act;
    float alpha, beta;
    bool residual_last; /* result = act(t) + residual */
} LayerAttrs;

/* Spells QccActivation, and ends with NULL. */
extern const char *const activation_names[];

/* matmul(a[..., M, K], b[..., K, N]) of two activations; the leading axes broadcast. */
typedef struct {
    bool transpose_b; /* b is [..., N, K] */
} MatmulAttrs;

/* attention(q[batch, Q, heads * D], k[batch, K, heads * D], v[batch, K, heads * E], mask?) gives
 * [batch, Q, heads * E]: for each head softmax(scale * q k' + mask) v. The mask is f32 of rank 4
 * and broadcasts to [batch, heads, Q, K]. */
typedef struct {
    int64_t heads;
    float scale;
} AttentionAttrs;

#endif
