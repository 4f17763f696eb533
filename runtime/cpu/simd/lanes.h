/* What the loops of the element-wise, pooling and normalising kernels add to vector.h. */
#ifndef QCC_RUNTIME_CPU_SIMD_LANES_H
#define QCC_RUNTIME_CPU_SIMD_LANES_H

#include "runtime/cpu/loops.h"
#include "runtime/cpu/simd/vector.h"

/* A loop over i whose rounds do not depend on each other, though it may work in place. */
#ifdef __clang__
#define FOR_EACH_ELEMENT(i, count) for (int64_t i = 0; (i) < (count); (i)++)
#else
#define FOR_EACH_ELEMENT(i, count) _Pragma("GCC ivdep") for (int64_t i = 0; i < (count); i++)
#endif

/* qcc_real_function for add, mul, min and max. */
QCC_INLINE VFloat v_combine(QccFunction f, VFloat x, VFloat y) {
    if (f == QCC_FN_ADD || f == QCC_FN_MUL)
        return f == QCC_FN_ADD ? x + y : x * y;
    /* A lane of all ones is a NaN. NOLINTNEXTLINE(misc-redundant-expression) */
    return (VFloat)((VInt)(f == QCC_FN_MAX ? v_max(y, x) : v_min(y, x)) | (y != y));
}

QCC_INLINE void fold_into_lanes(QccFunction f, float *lanes, const float *x, int64_t count) {
    enum { VECTORS = QCC_SUM_LANES / LANES };
    VFloat partial[VECTORS];
    int64_t i = 0;
    UNROLLED_FOR (int64_t k = 0; k < VECTORS; k++)
        partial[k] = v_load_float(lanes + k * LANES);
    for (; i + QCC_SUM_LANES <= count; i += QCC_SUM_LANES)
        UNROLLED_FOR (int64_t k = 0; k < VECTORS; k++)
            partial[k] = v_combine(f, partial[k], v_load_float(x + i + k * LANES));
    UNROLLED_FOR (int64_t k = 0; k < VECTORS; k++)
        v_store(lanes + k * LANES, (VInt)partial[k]);
    for (int64_t k = 0; i + k < count; k++)
        lanes[k] = qcc_real_function(f, lanes[k], x[i + k], 0, 0, 0);
}

#endif
