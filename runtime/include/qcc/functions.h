/* The element-wise functions. Each row gives an operator its descriptor and its kernel.
 *
 * Integers of every width are computed in 64 bits and wrap when stored. Nothing traps: dividing
 * by zero gives 0. */
#ifndef QCC_FUNCTIONS_H
#define QCC_FUNCTIONS_H

#include "qcc/runtime.h"
#include "qcc/transcendental.h"

/* NaN wins. */
QCC_INLINE float qcc_larger(float x, float y) {
    float plain = y > x ? y : x;
    return y == y ? plain : y;
}

QCC_INLINE float qcc_smaller(float x, float y) {
    float plain = y < x ? y : x;
    return y == y ? plain : y;
}

QCC_INLINE float qcc_mod(float x, float y) {
    float rest = fmodf(x, y); /* exact, so the same everywhere */
    return rest != 0.0f && (rest < 0.0f) != (y < 0.0f) ? rest + y : rest;
}

QCC_COMMON int64_t qcc_whole_add(int64_t x, int64_t y) {
    return (int64_t)((uint64_t)x + (uint64_t)y);
}

QCC_COMMON int64_t qcc_whole_mul(int64_t x, int64_t y) {
    return (int64_t)((uint64_t)x * (uint64_t)y);
}

QCC_COMMON int64_t qcc_whole_div(int64_t x, int64_t y) {
    return y == 0 || y == -1 ? qcc_whole_mul(x, y) : x / y;
}

QCC_COMMON int64_t qcc_whole_rem(int64_t x, int64_t y) {
    return y == 0 || y == -1 ? 0 : x % y;
}

QCC_COMMON int64_t qcc_whole_mod(int64_t x, int64_t y) {
    int64_t rest = qcc_whole_rem(x, y);
    return rest && (rest < 0) != (y < 0) ? rest + y : rest;
}

QCC_COMMON int64_t qcc_whole_pow(int64_t x, int64_t y) {
    int64_t power = y >= 0 || x == 1 || x == -1;
    for (uint64_t bits = (uint64_t)y; bits; bits >>= 1, x = qcc_whole_mul(x, x))
        power = bits & 1 ? qcc_whole_mul(power, x) : power;
    return power;
}

QCC_COMMON int64_t qcc_whole_highest(QccType type) {
    return type == QCC_I64   ? INT64_MAX
           : type == QCC_I32 ? INT32_MAX
           : type == QCC_U8  ? UINT8_MAX
           : type == QCC_I8  ? INT8_MAX
                             : 1;
}

QCC_COMMON int64_t qcc_whole_lowest(QccType type) {
    return type == QCC_BOOL || type == QCC_U8 ? 0 : -qcc_whole_highest(type) - 1;
}

/* Rounds toward zero and saturates; NaN gives 0. To bool it is x != 0. */
QCC_COMMON int64_t qcc_to_whole(float x, QccType type) {
    if (type == QCC_BOOL)
        return x != 0.0f;
    if (x >= (float)qcc_whole_highest(type))
        return qcc_whole_highest(type);
    if (x <= (float)qcc_whole_lowest(type))
        return qcc_whole_lowest(type);
    return x == x ? (int64_t)x : 0;
}

enum {
    QCC_ON_F32 = 1 << 0,
    QCC_ON_INTEGER = 1 << 1,
    QCC_ON_BOOL = 1 << 2,
    QCC_GIVES_BOOL = 1 << 3,
    QCC_COMMUTES = 1 << 4,
    QCC_ABSORBS = 1 << 5, /* worth running on quantized tensors */

    QCC_ON_NUMBER = QCC_ON_F32 | QCC_ON_INTEGER,
    QCC_ON_BITS = QCC_ON_INTEGER | QCC_ON_BOOL,
    QCC_ON_ANY = QCC_ON_NUMBER | QCC_ON_BOOL,
};

/* X(ID, name, operands, traits, formula for floats, formula for integers), of the operands x, y and
 * z and the parameters a and b. The activations of arithmetic.h are functions too. `not` gets the
 * type's set of all bits as y. */
// clang-format off
#define QCC_FUNCTIONS(X)                                                                           \
    X(ELU, elu, 1, QCC_ON_F32 | QCC_ABSORBS, qcc_elu(x, a), 0)                                     \
    X(SOFTPLUS, softplus, 1, QCC_ON_F32 | QCC_ABSORBS, qcc_softplus(x), 0)                         \
    X(EXP, exp, 1, QCC_ON_F32, qcc_exp(x), 0)                                                      \
    X(LOG, log, 1, QCC_ON_F32, qcc_log(x), 0)                                                      \
    X(SQRT, sqrt, 1, QCC_ON_F32, sqrtf(x), 0)                                                      \
    X(ERF, erf, 1, QCC_ON_F32, qcc_erf(x), 0)                                                      \
    X(ABS, abs, 1, QCC_ON_NUMBER, fabsf(x), x < 0 ? qcc_whole_mul(x, -1) : x)                      \
    X(NEG, neg, 1, QCC_ON_NUMBER, -x, qcc_whole_mul(x, -1))                                        \
    X(SIGN, sign, 1, QCC_ON_NUMBER, fabsf(x) > 0.0f ? copysignf(1.0f, x) : x, (x > 0) - (x < 0))   \
    X(FLOOR, floor, 1, QCC_ON_F32, floorf(x), 0)                                                   \
    X(CEIL, ceil, 1, QCC_ON_F32, ceilf(x), 0)                                                      \
    X(ROUND, round, 1, QCC_ON_F32, rintf(x), 0)                                                    \
    X(SIN, sin, 1, QCC_ON_F32, qcc_sin(x), 0)                                                      \
    X(COS, cos, 1, QCC_ON_F32, qcc_cos(x), 0)                                                      \
    X(TAN, tan, 1, QCC_ON_F32, qcc_tan(x), 0)                                                      \
    X(ASIN, asin, 1, QCC_ON_F32, qcc_asin(x), 0)                                                   \
    X(ACOS, acos, 1, QCC_ON_F32, qcc_acos(x), 0)                                                   \
    X(ATAN, atan, 1, QCC_ON_F32, qcc_atan(x), 0)                                                   \
    X(IS_NAN, is_nan, 1, QCC_ON_F32 | QCC_GIVES_BOOL, x != x, 0)                                   \
    X(NOT, not, 1, QCC_ON_BITS, 0, x ^ y)                                                          \
    X(ADD, add, 2, QCC_ON_NUMBER | QCC_COMMUTES | QCC_ABSORBS, x + y, qcc_whole_add(x, y))         \
    X(SUB, sub, 2, QCC_ON_NUMBER | QCC_ABSORBS, x - y, qcc_whole_add(x, qcc_whole_mul(y, -1)))     \
    X(MUL, mul, 2, QCC_ON_NUMBER | QCC_COMMUTES | QCC_ABSORBS, x * y, qcc_whole_mul(x, y))         \
    X(DIV, div, 2, QCC_ON_NUMBER | QCC_ABSORBS, x / y, qcc_whole_div(x, y))                        \
    X(POW, pow, 2, QCC_ON_NUMBER, qcc_pow(x, y), qcc_whole_pow(x, y))                              \
    X(MIN, min, 2, QCC_ON_ANY | QCC_COMMUTES | QCC_ABSORBS, qcc_smaller(x, y), y < x ? y : x)      \
    X(MAX, max, 2, QCC_ON_ANY | QCC_COMMUTES | QCC_ABSORBS, qcc_larger(x, y), y > x ? y : x)       \
    X(MOD, mod, 2, QCC_ON_NUMBER, qcc_mod(x, y), qcc_whole_mod(x, y))                              \
    X(REM, rem, 2, QCC_ON_NUMBER, fmodf(x, y), qcc_whole_rem(x, y))                                \
    X(PRELU, prelu, 2, QCC_ON_NUMBER | QCC_ABSORBS, x * qcc_pick(x < 0.0f, y, 1.0f),               \
      x < 0 ? qcc_whole_mul(x, y) : x)                                                             \
    X(EQUAL, equal, 2, QCC_ON_ANY | QCC_GIVES_BOOL | QCC_COMMUTES, x == y, x == y)                 \
    X(LESS, less, 2, QCC_ON_NUMBER | QCC_GIVES_BOOL, x < y, x < y)                                 \
    X(LESS_EQUAL, less_equal, 2, QCC_ON_NUMBER | QCC_GIVES_BOOL, x <= y, x <= y)                   \
    X(AND, and, 2, QCC_ON_BITS | QCC_COMMUTES, 0, x & y)                                           \
    X(OR, or, 2, QCC_ON_BITS | QCC_COMMUTES, 0, x | y)                                             \
    X(XOR, xor, 2, QCC_ON_BITS | QCC_COMMUTES, 0, x ^ y)                                           \
    X(SELECT, select, 3, QCC_ON_ANY, qcc_pick(x != 0.0f, y, z), x ? y : z)
// clang-format on

/* Reads both sides whatever the condition, so that a loop over it needs no masked loads. */
QCC_INLINE float qcc_pick(int condition, float if_true, float if_false) {
    uint32_t mask = condition ? ~0U : 0U;
    return qcc_bits_float((qcc_float_bits(if_true) & mask) | (qcc_float_bits(if_false) & ~mask));
}

typedef enum {
#define QCC_ROW(ID, ...) QCC_FN_##ID,
    QCC_ACTIVATIONS(QCC_ROW) QCC_FUNCTIONS(QCC_ROW)
#undef QCC_ROW
        QCC_FUNCTION_COUNT
} QccFunction;

/* With a constant `f` the switch disappears. */
QCC_INLINE float qcc_real_function(QccFunction f, float x, float y, float z, float a, float b) {
    switch (f) {
#define QCC_ROW(ID, name, operands, traits, real, whole)                                           \
    case QCC_FN_##ID:                                                                              \
        return (float)(real);
        QCC_FUNCTIONS(QCC_ROW) /* NOLINT(bugprone-branch-clone) */
#undef QCC_ROW
    default:
        return qcc_activate((QccActivation)f, x, a, b);
    }
}

QCC_COMMON int64_t qcc_whole_function(QccFunction f, int64_t x, int64_t y, int64_t z) {
    switch (f) {
#define QCC_ROW(ID, name, operands, traits, real, whole)                                           \
    case QCC_FN_##ID:                                                                              \
        return whole;
        QCC_FUNCTIONS(QCC_ROW) /* NOLINT(bugprone-branch-clone) */
#undef QCC_ROW
    default:
        return x;
    }
}

/* The y of a unary function on integers. */
QCC_COMMON int64_t qcc_all_bits(QccType type) {
    return type == QCC_BOOL ? 1 : -1;
}

/* Where a reduction by add, mul, min or max starts. */
QCC_COMMON float qcc_real_identity(QccFunction f) {
    return f == QCC_FN_MAX ? -INFINITY : f == QCC_FN_MIN ? INFINITY : (float)(f == QCC_FN_MUL);
}

QCC_COMMON int64_t qcc_whole_identity(QccFunction f, QccType type) {
    return f == QCC_FN_MAX   ? qcc_whole_lowest(type)
           : f == QCC_FN_MIN ? qcc_whole_highest(type)
                             : f == QCC_FN_MUL;
}

/* How a scatter merges an update with what is there: spellings, and their functions. */
#define QCC_SCATTER_MODES "set", "add", "mul", "max", "min"
#define QCC_SCATTER_FUNCTIONS QCC_FN_NONE, QCC_FN_ADD, QCC_FN_MUL, QCC_FN_MAX, QCC_FN_MIN

/* qcc_sum_lanes for any reduction. */
QCC_INLINE float qcc_fold_lanes(QccFunction f, float partial[QCC_SUM_LANES]) {
    for (int half = QCC_SUM_LANES / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            partial[i] = qcc_real_function(f, partial[i], partial[i + half], 0, 0, 0);
    return partial[0];
}

/* A mean of up to this many stored values of one scale adds them as integers, which is exact. */
enum { QCC_EXACT_CELLS = 1 << 23 };

/* `steps` is the sum of stored - zero point. */
QCC_INLINE float qcc_exact_mean(int32_t steps, float divisor, float scale) {
    return (float)steps / divisor * scale;
}

/* x / base^beta, which ends a local response normalisation. */
QCC_INLINE float qcc_lrn_divide(float x, float base, float beta) {
    return x / (beta == 0.75f ? sqrtf(base) * sqrtf(sqrtf(base)) : qcc_pow(base, beta));
}

#endif
