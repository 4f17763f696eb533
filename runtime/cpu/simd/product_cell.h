#ifndef QCC_RUNTIME_CPU_SIMD_PRODUCT_CELL_H
#define QCC_RUNTIME_CPU_SIMD_PRODUCT_CELL_H

#include "runtime/cpu/layer/product.h"
#include "runtime/cpu/simd/vector.h"

/* How u8 activations are multiplied, and an element of such a cell. */
#if HAS_DOT4
#define INT8_CELL QCC_CELL_U8
typedef uint8_t Int8Element;
#else
#define INT8_CELL QCC_CELL_I16
typedef int16_t Int8Element;
#endif

/* A tile's sums fill the registers: 6 rows of a panel, which is a block or half of one. */
enum { PANEL_VECTORS = VECTOR_REGISTERS == 32 ? 4 : 2, PANEL = PANEL_VECTORS * LANES };

void QCC_SIMD(multiply)(QccMultiply *m);

/* Into the second-level cache. The address need not be valid. */
QCC_INLINE void prefetch_far(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

QCC_INLINE VInt cell_dot(QccCell cell, VInt sum, VInt x, VInt w) {
#if HAS_DOT4
    if (cell == QCC_CELL_U8)
        return v_dot4(sum, x, w);
#endif
    if (cell == QCC_CELL_I16)
        return v_dot2(sum, x, w);
    return v_dot1(sum, x, w);
}

/* Calls `function` with a constant first argument: the vectors that `columns` of a block need. */
#define WITH_VECTORS(columns, function, ...)                                                       \
    do {                                                                                           \
        if ((columns) > 3 * LANES)                                                                 \
            function(4, __VA_ARGS__);                                                              \
        else if ((columns) > 2 * LANES)                                                            \
            function(3, __VA_ARGS__);                                                              \
        else if ((columns) > LANES)                                                                \
            function(2, __VA_ARGS__);                                                              \
        else                                                                                       \
            function(1, __VA_ARGS__);                                                              \
    } while (0)

#endif
