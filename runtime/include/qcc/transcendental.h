/* Elementary functions that give the same bits on every machine, as those of libm do not.
 * They follow the rules of arithmetic.h. Most work in double, and so are within one unit in the
 * last place. */
#ifndef QCC_TRANSCENDENTAL_H
#define QCC_TRANSCENDENTAL_H

#include "qcc/arithmetic.h"

#define QCC_LN2 0.6931471805599453

/* log((1 + s) / (1 - s)) for |s| <= 1/3. */
QCC_INLINE double qcc_log_ratio(double s) {
    double q = s * s, p = 1.0 / 9 + q * (1.0 / 11 + q * (1.0 / 13 + q * (1.0 / 15)));
    return 2 * s * (1 + q * (1.0 / 3 + q * (1.0 / 5 + q * (1.0 / 7 + q * p))));
}

QCC_INLINE double qcc_log_wide(float x) {
    float lift = x < FLT_MIN ? 0x1p24f : 1.0f, lifted_by = x < FLT_MIN ? 24.0f : 0.0f;
    /* x = m * 2^e with m between the square roots of 1/2 and 2. */
    uint32_t bits = qcc_float_bits(x * lift) + (0x3f800000U - 0x3f3504f3U);
    double m = qcc_bits_float((bits & 0x7fffffU) + 0x3f3504f3U);
    float e = (float)((int32_t)(bits >> 23) - 127) - lifted_by;
    e = x < INFINITY ? e : x;
    e = x == 0.0f ? -INFINITY : e;
    e = x < 0.0f ? NAN : e;
    return e * QCC_LN2 + qcc_log_ratio((m - 1) / (m + 1));
}

/* Only as far as floats reach: beyond that it stays at e^-200 or e^200. */
QCC_INLINE double qcc_exp_wide(double x) {
    const double rounder = 0x1.8p52;
    x = -200 > x ? -200 : x;
    x = 200 < x ? 200 : x;
    double shifted = x * (1 / QCC_LN2) + rounder, r = x - (shifted - rounder) * QCC_LN2, power;
    double p = 1.0 / 5040 + r * (1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800)));
    p = 1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * p)));
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return (1 + r * (1 + r * (0.5 + r * p))) * power;
}

QCC_INLINE float qcc_log(float x) {
    return (float)qcc_log_wide(x);
}

/* log(1 + x) for x >= 0. */
QCC_INLINE float qcc_log1p(float x) {
    return (float)(x <= 1.0f ? qcc_log_ratio(x / (2.0 + x)) : qcc_log_wide(1.0f + x));
}

/* With the special cases of C's pow. */
QCC_INLINE float qcc_pow(float x, float y) {
    float size = (float)qcc_exp_wide(y * qcc_log_wide(fabsf(x)));
    size = fabsf(x) == 1.0f && y == y ? 1.0f : size;
    float odd = floorf(0.5f * y) == 0.5f * y ? size : copysignf(size, x);
    float fractional = x < 0.0f && x > -INFINITY ? NAN : size;
    float result = floorf(y) == y ? odd : fractional;
    return x == 1.0f || y == 0.0f ? 1.0f : result;
}

QCC_INLINE float qcc_softplus(float x) {
    double e = qcc_exp_wide(-fabsf(x));
    return (float)((x > 0.0f ? x : 0.0f) + qcc_log_ratio(e / (2 + e)));
}

QCC_INLINE float qcc_elu(float x, float alpha) {
    float far = (float)(qcc_exp_wide(x) - 1), near = fmaf(0.5f * x, x, x);
    return x < 0.0f ? alpha * (x < -1e-4f ? far : near) : x;
}

/* Within 1e-6 relative. */
QCC_INLINE float qcc_erf(float x) {
    float s = x * x;
    float p = fmaf(s, fmaf(s, fmaf(s, -1.0f / 75600, 1.0f / 9360), -1.0f / 1320), 1.0f / 216);
    p = fmaf(s, fmaf(s, fmaf(s, fmaf(s, p, -1.0f / 42), 1.0f / 10), -1.0f / 3), 1.0f);
    float large = copysignf(1.0f - qcc_erf_tail(fabsf(x)), x);
    return s < 0.5625f ? 1.12837917f * x * p : large;
}

/* The sine of x plus some turns. Each piece of 1 / (2 pi) has 28 bits, so its product with x is
 * exact and whole turns drop out without error, however large x is. */
QCC_INLINE double qcc_sin_wide(float x, double turns) {
    const double pieces[] = {0x28be60dp-28,  0xb939105p-56,  0x4a7f09dp-84, 0x5f47d4dp-112,
                             0x377036dp-140, 0x8a5664fp-168, 0x10e4107p-196};
    double sum = 0;
    QCC_UNROLL(7)
    for (int i = 0; i < 7; i++)
        sum += x * pieces[i] - rint(x * pieces[i]);
    sum += turns;
    double halves = rint(2 * sum), r = (sum - 0.5 * halves) * 6.283185307179586, q = r * r;
    double p = 1.0 / 362880 - q * (1.0 / 39916800 - q * (1.0 / 6227020800));
    double sine = r * (1 - q * (1.0 / 6 - q * (1.0 / 120 - q * (1.0 / 5040 - q * p))));
    return rint(0.5 * halves) == 0.5 * halves ? sine : -sine;
}

QCC_INLINE float qcc_sin(float x) {
    return (float)qcc_sin_wide(x, 0);
}

QCC_INLINE float qcc_cos(float x) {
    return (float)qcc_sin_wide(x, 0.25);
}

QCC_INLINE float qcc_tan(float x) {
    return (float)(qcc_sin_wide(x, 0) / qcc_sin_wide(x, 0.25));
}

/* The angle of the point (x, y) for x >= 0, halved three times to suit a short series. */
QCC_INLINE double qcc_angle(double y, double x) {
    x += sqrt(x * x + y * y);
    x += sqrt(x * x + y * y);
    x += sqrt(x * x + y * y);
    double t = y / x, q = t * t;
    return 8 * t * (1 - q * (1.0 / 3 - q * (1.0 / 5 - q * (1.0 / 7 - q * (1.0 / 9 - q / 11)))));
}

QCC_INLINE float qcc_atan(float x) {
    return (float)qcc_angle(qcc_clip(x, -FLT_MAX, FLT_MAX), 1);
}

QCC_INLINE float qcc_asin(float x) {
    return (float)qcc_angle(x, sqrt(1 - (double)x * x));
}

QCC_INLINE float qcc_acos(float x) {
    return (float)(2 * qcc_angle(sqrt(1 - (double)x), sqrt(1 + (double)x)));
}

#endif
