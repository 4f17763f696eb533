/* The arithmetic of qcc, shared by the reference evaluator and every kernel.
 *
 * Each function uses only correctly rounded operations in a fixed order, so it gives the same bits
 * everywhere (compile with -ffp-contract=off). They have no branches, so loops over them
 * vectorise. docs/arithmetic.md explains the scheme. */
#ifndef QCC_ARITHMETIC_H
#define QCC_ARITHMETIC_H

#include "qcc/inline.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* Adding this leaves a float below 2^22 rounded, ties to even, in the low bits. */
#define QCC_ROUNDER 12582912.0f

QCC_INLINE uint32_t qcc_float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

QCC_INLINE float qcc_bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* A long float sum adds element i to partial sum i % QCC_SUM_LANES, so that its order does not
 * depend on the vector width, and ends with qcc_sum_lanes. */
enum { QCC_SUM_LANES = 16 };

QCC_INLINE float qcc_sum_lanes(float partial[QCC_SUM_LANES]) {
    for (int half = QCC_SUM_LANES / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            partial[i] += partial[i + half];
    return partial[0];
}

/* NaN stays NaN. */
QCC_INLINE float qcc_clip(float x, float low, float high) {
    x = low > x ? low : x;
    return high < x ? high : x;
}

/* inverse_scale is 1.0f / scale. NaN gives 0. */
QCC_INLINE uint8_t qcc_quantize(float x, float inverse_scale, int zero_point) {
    float steps = x * inverse_scale;
    steps = steps > -256.0f ? steps : -256.0f;
    steps = steps < 256.0f ? steps : 256.0f;
    int q = (int)(qcc_float_bits(steps + QCC_ROUNDER) - qcc_float_bits(QCC_ROUNDER)) + zero_point;
    q = q > 0 ? q : 0;
    return (uint8_t)(q < 255 ? q : 255);
}

enum { QCC_MAX_PIXEL_CHANNELS = 4 };

QCC_INLINE float qcc_normalize_pixel(int byte, float mean, float std) {
    return ((float)byte / 255 - mean) / std;
}

/* The scale that takes the greatest magnitude to 127; NaN if there is a NaN. */
QCC_INLINE float qcc_symmetric_scale(const float *x, int64_t count) {
    /* Magnitudes are ordered as their bits are. The floor keeps the inverse finite. */
    uint32_t greatest = qcc_float_bits(1e-30f);
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = qcc_float_bits(fabsf(x[i]));
        greatest = bits > greatest ? bits : greatest;
    }
    return qcc_bits_float(greatest) / 127.0f;
}

QCC_INLINE float qcc_dequantize(int stored, float scale, int zero_point) {
    return (float)(stored - zero_point) * scale;
}

#define QCC_EXP_LEAST (-86.5f)

/* qcc_exp for QCC_EXP_LEAST to 89. */
QCC_INLINE float qcc_exp_bounded(float bounded) {
    float shifted = fmaf(bounded, 1.44269504f, QCC_ROUNDER), n = shifted - QCC_ROUNDER;
    float r = fmaf(n, -1.42860677e-6f, fmaf(n, -0.693145752f, bounded));
    /* Twice the Taylor series times 2^(n-1), since 2^128 is no float. */
    float p = fmaf(r, 2.0f / 720, 2.0f / 120);
    p = fmaf(r, fmaf(r, p, 2.0f / 24), 2.0f / 6);
    p = fmaf(r, fmaf(r, fmaf(r, p, 1.0f), 2.0f), 2.0f);
    return p * qcc_bits_float((qcc_float_bits(shifted) + 126) << 23);
}

/* Within 3e-7 relative. Below QCC_EXP_LEAST it gives 0, so no result is denormal. */
QCC_INLINE float qcc_exp(float x) {
    float y = qcc_exp_bounded(qcc_clip(x, QCC_EXP_LEAST, 89.0f));
    return x < QCC_EXP_LEAST ? 0.0f : y;
}

QCC_INLINE float qcc_sigmoid(float x) {
    return 1.0f / (1.0f + qcc_exp(-x));
}

QCC_INLINE float qcc_tanh(float x) {
    float s = x * x;
    float series = fmaf(s, fmaf(s, fmaf(s, 62.0f / 2835, -17.0f / 315), 2.0f / 15), -1.0f / 3);
    float small = fmaf(x * s, series, x);
    float large = copysignf(1.0f - 2.0f / (qcc_exp(2.0f * fabsf(x)) + 1.0f), x);
    return s < 0.09f ? small : large;
}

/* 1 - erf(x) for x >= 0, within 4e-7 (Abramowitz and Stegun, formula 7.1.26). */
QCC_INLINE float qcc_erf_tail(float x) {
    float t = 1.0f / fmaf(x, 0.3275911f, 1.0f);
    float p = fmaf(t, fmaf(t, 1.061405429f, -1.453152027f), 1.421413741f);
    return t * fmaf(t, fmaf(t, p, -0.284496736f), 0.254829592f) * qcc_exp(-x * x);
}

/* max(x, 0) - |x| * tail, with minimax fits of the normal tail's base-2 logarithm on 0..6 and of
 * 2^f on -0.5..0.5. It needs no division. */
QCC_INLINE float qcc_gelu(float x) {
    float a = fabsf(x) < 6.0f ? fabsf(x) : 6.0f;
    float t =
        fmaf(a, fmaf(a, fmaf(a, 3.07322209e-5f, -7.40511027e-4f), 7.96191834e-3f), -0.0531945782f);
    t = fmaf(a, fmaf(a, fmaf(a, t, -0.458953405f), -1.15113874f), -0.999999311f);
    float shifted = t + QCC_ROUNDER, f = t - (shifted - QCC_ROUNDER);
    float p = fmaf(f, fmaf(f, fmaf(f, 1.327634e-3f, 9.67552423e-3f), 0.0555071349f), 0.240221201f);
    p = fmaf(f, fmaf(f, p, 0.693146967f), 1.00000007f);
    float tail = qcc_bits_float(qcc_float_bits(p) + (qcc_float_bits(shifted) << 23));
    return fmaf(-a, tail, fmaf(0.5f, x, 0.5f * fabsf(x)));
}

QCC_INLINE float qcc_mish(float x) {
    /* tanh(log(1 + e)) = n / (n + 2) with n = e * (e + 2). */
    float e = qcc_exp(x < 20.0f ? x : 20.0f), n = e * (e + 2.0f);
    return x * (n / (n + 2.0f));
}

/* What x would stand for once it is stored in 8 bits. NaN stays NaN. */
QCC_INLINE float qcc_fake_quantize(float x, float scale, float zero_point) {
    float steps = qcc_clip(x * (1.0f / scale), -zero_point, 255.0f - zero_point);
    return (steps + QCC_ROUNDER - QCC_ROUNDER) * scale;
}

/* The functions that a layer can apply to its own result, of x and two parameters a and b. */
#define QCC_ACTIVATIONS(X) X(NONE, none, x) QCC_ACTIVATION_OPS(X)
/* Those that are also operators of the same name. */
#define QCC_ACTIVATION_OPS(X)                                                                      \
    X(RELU, relu, 0.0f > x ? 0.0f : x)                                                             \
    X(CLIP, clip, qcc_clip(x, a, b))                                                               \
    X(LEAKY_RELU, leaky_relu, x < 0.0f ? x * a : x)                                                \
    X(HARD_SIGMOID, hard_sigmoid, qcc_clip(fmaf(x, a, b), 0.0f, 1.0f))                             \
    X(HARD_SWISH, hard_swish, qcc_clip(fmaf(x, a, b), 0.0f, 1.0f) * x)                             \
    X(SIGMOID, sigmoid, qcc_sigmoid(x))                                                            \
    X(SWISH, swish, x / (1.0f + qcc_exp(-x)))                                                      \
    X(TANH, tanh, qcc_tanh(x))                                                                     \
    X(GELU, gelu, qcc_gelu(x))                                                                     \
    X(GELU_TANH, gelu_tanh, qcc_sigmoid(fmaf(x *x, 0.0713548163f, 1.59576912f) * x) * x)           \
    X(FAKE_QUANTIZE, fake_quantize, qcc_fake_quantize(x, a, b))                                    \
    X(MISH, mish, qcc_mish(x))

typedef enum {
#define QCC_ROW(ID, name, formula) QCC_ACT_##ID,
    QCC_ACTIVATIONS(QCC_ROW)
#undef QCC_ROW
} QccActivation;

/* With a constant `act` the switch disappears. */
QCC_INLINE float qcc_activate(QccActivation act, float x, float a, float b) {
    switch (act) {
#define QCC_ROW(ID, name, formula)                                                                 \
    case QCC_ACT_##ID:                                                                             \
        return formula;
        QCC_ACTIVATIONS(QCC_ROW)
#undef QCC_ROW
    }
    return x;
}

#endif
