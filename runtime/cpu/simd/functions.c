#include "runtime/cpu/simd/lanes.h"

#define LOOP(ID, name, operands)                                                                   \
    static void apply_##name(float *out, const QccOperands *in, int64_t count) {                   \
        const QccOperands o = *in;                                                                 \
        FOR_EACH_ELEMENT (i, count)                                                                \
            out[i] = qcc_real_function(QCC_FN_##ID, o.x[i], (operands) > 1 ? o.y[i] : 0,           \
                                       (operands) > 2 ? o.z[i] : 0, o.a, o.b);                     \
    }
#define ACTIVATION(ID, name, formula) LOOP(ID, name, 1)
#define FUNCTION(ID, name, operands, ...) LOOP(ID, name, operands)

QCC_ACTIVATIONS(ACTIVATION)
QCC_FUNCTIONS(FUNCTION)

static void fold(QccFunction f, float *lanes, const float *x, int64_t count) {
    if (f == QCC_FN_ADD)
        fold_into_lanes(QCC_FN_ADD, lanes, x, count);
    else if (f == QCC_FN_MUL)
        fold_into_lanes(QCC_FN_MUL, lanes, x, count);
    else if (f == QCC_FN_MAX)
        fold_into_lanes(QCC_FN_MAX, lanes, x, count);
    else
        fold_into_lanes(QCC_FN_MIN, lanes, x, count);
}

#define ENTRY(ID, name, ...) [QCC_FN_##ID] = apply_##name,

const QccFunctionLoops QCC_SIMD(function_loops) = {{QCC_ACTIVATIONS(ENTRY) QCC_FUNCTIONS(ENTRY)},
                                                   fold};
