/* The formulas of qcc/functions.h against libm in double. */
#include "qcc/functions.h"
#include "tests/support/test.h"

static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double elu(double x) {
    return x < 0 ? expm1(x) : x;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double swish(double x) {
    return x * sigmoid(x);
}

static double gelu(double x) {
    return x * erfc(-x / sqrt(2)) / 2;
}

static double gelu_tanh(double x) {
    return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

static double mish(double x) {
    return x * tanh(softplus(x));
}

static const float specials[] = {0,      -0.0f,   1,        -1,       0.5f,      -0.5f,
                                 2,      -2,      3,        -3,       2.5f,      -2.5f,
                                 1e-45f, FLT_MAX, -FLT_MAX, INFINITY, -INFINITY, NAN};

static bool is_near(float actual, double expected, double relative, double absolute) {
    if (!isfinite((float)expected))
        return isnan(expected) ? isnan(actual) : actual == (float)expected;
    return fabs(actual - expected) <= relative * fabs(expected) + absolute + FLT_TRUE_MIN;
}

typedef struct {
    const char *name;
    QccFunction f;
    double (*exact)(double);
    double relative, absolute;
} Bound;

static void assert_within(const Bound *b, float x) {
    float y = qcc_real_function(b->f, x, 0, 0, 1, 0);
    if (!is_near(y, b->exact(x), b->relative, b->absolute))
        fail_msg("%s(%.9g) is %.9g, not %.9g", b->name, x, y, b->exact(x));
}

#define BOUND(ID, exact, ...)                                                                      \
    { #exact, QCC_FN_##ID, exact, __VA_ARGS__ }

TEST(unary_functions_over_all_magnitudes) {
    static const Bound bounds[] = {
        BOUND(LOG, log, FLT_EPSILON),         BOUND(SIN, sin, FLT_EPSILON),
        BOUND(COS, cos, FLT_EPSILON),         BOUND(TAN, tan, FLT_EPSILON),
        BOUND(ASIN, asin, FLT_EPSILON),       BOUND(ACOS, acos, FLT_EPSILON),
        BOUND(ATAN, atan, FLT_EPSILON),       BOUND(SOFTPLUS, softplus, FLT_EPSILON),
        BOUND(ELU, elu, FLT_EPSILON),         BOUND(ERF, erf, 1e-6),
        BOUND(EXP, exp, 3e-7, 3e-38),         BOUND(TANH, tanh, 1e-6),
        BOUND(SIGMOID, sigmoid, 5e-7, 3e-38), BOUND(SWISH, swish, 5e-7, 1e-35),
        BOUND(GELU, gelu, 5e-7, 5e-7),        BOUND(GELU_TANH, gelu_tanh, 5e-7, 1e-7),
        BOUND(MISH, mish, 1e-6, 1e-35),       BOUND(ROUND, nearbyint, 0),
    };
    for (int k = 0; k < COUNT(bounds); k++) {
        for (int i = 0; i < COUNT(specials); i++)
            assert_within(&bounds[k], specials[i]);
        for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 40009)
            assert_within(&bounds[k], qcc_bits_float((uint32_t)bits));
        for (int i = 0; i < 50000; i++)
            assert_within(&bounds[k], random_float(t, -8, 8));
    }
}

static void assert_power(float x, float y) {
    if (!is_near(qcc_pow(x, y), pow(x, y), FLT_EPSILON, 0))
        fail_msg("pow(%.9g, %.9g) is %.9g, not %.9g", x, y, qcc_pow(x, y), pow(x, y));
}

TEST(powers) {
    for (int i = 0; i < COUNT(specials); i++)
        for (int j = 0; j < COUNT(specials); j++)
            assert_power(specials[i], specials[j]);
    for (int i = 0; i < 100000; i++) {
        assert_power(expf(random_float(t, -30, 30)), random_float(t, -6, 6));
        assert_power(random_float(t, -3, 3), (float)random_int(t, -40, 40));
    }
    for (int i = -4096; i <= 4096; i++)
        assert_true(qcc_pow((float)i, 2) == (float)(i * i));
}

TEST(integers_never_trap) {
    (void)t;
    static const struct {
        QccFunction f;
        int64_t x, y, expected;
    } cases[] = {
        {QCC_FN_DIV, -7, 2, -3},
        {QCC_FN_DIV, 7, 0, 0},
        {QCC_FN_DIV, INT64_MIN, -1, INT64_MIN},
        {QCC_FN_MOD, -7, 3, 2},
        {QCC_FN_MOD, 7, -3, -2},
        {QCC_FN_MOD, 7, 0, 0},
        {QCC_FN_MOD, INT64_MIN, -1, 0},
        {QCC_FN_REM, -7, 3, -1},
        {QCC_FN_ADD, INT64_MAX, 1, INT64_MIN},
        {QCC_FN_SUB, 0, INT64_MIN, INT64_MIN},
        {QCC_FN_ABS, INT64_MIN, 0, INT64_MIN},
        {QCC_FN_POW, -3, 5, -243},
        {QCC_FN_POW, 0, 0, 1},
        {QCC_FN_POW, 2, -1, 0},
        {QCC_FN_POW, -1, -3, -1},
        {QCC_FN_POW, 2, 64, 0},
    };
    for (int i = 0; i < COUNT(cases); i++)
        assert_int_equal(qcc_whole_function(cases[i].f, cases[i].x, cases[i].y, 0),
                         cases[i].expected);
    assert_int_equal(qcc_to_whole(3e9f, QCC_I32), INT32_MAX);
    assert_int_equal(qcc_to_whole(-INFINITY, QCC_I64), INT64_MIN);
    assert_int_equal(qcc_to_whole(NAN, QCC_I32), 0);
    assert_int_equal(qcc_to_whole(-2.9f, QCC_I8), -2);
    assert_int_equal(qcc_to_whole(0.1f, QCC_BOOL), 1);
}

TEST_MAIN(CASE(unary_functions_over_all_magnitudes), CASE(powers), CASE(integers_never_trap))
