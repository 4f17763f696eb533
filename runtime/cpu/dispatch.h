/* Each file in cpu/simd/ is compiled once for each instruction set, and exports one table of
 * functions under the name QCC_SIMD(table). Other code picks a build with QCC_SIMD_PICK. */
#ifndef QCC_RUNTIME_CPU_DISPATCH_H
#define QCC_RUNTIME_CPU_DISPATCH_H

#include "runtime/kernel.h"

#define QCC_SIMD_JOIN(table, isa) qcc_##table##_##isa
#define QCC_SIMD_NAME(table, isa) QCC_SIMD_JOIN(table, isa)
#define QCC_SIMD(table) QCC_SIMD_NAME(table, QCC_SIMD_ISA)

#ifdef QCC_X86_KERNELS
#define QCC_SIMD_DECLARE(Table, table)                                                             \
    extern const Table qcc_##table##_portable, qcc_##table##_avx2, qcc_##table##_avx_vnni,         \
        qcc_##table##_avx512_vnni
#define QCC_SIMD_PICK(table, isa)                                                                  \
    ((isa) == QCC_ISA_AVX512_VNNI ? &qcc_##table##_avx512_vnni                                     \
     : (isa) == QCC_ISA_AVX_VNNI  ? &qcc_##table##_avx_vnni                                        \
     : (isa) == QCC_ISA_AVX2      ? &qcc_##table##_avx2                                            \
                                  : &qcc_##table##_portable)
#elif defined(QCC_ARM_KERNELS)
#define QCC_SIMD_DECLARE(Table, table) extern const Table qcc_##table##_neon, qcc_##table##_neon_dot
#define QCC_SIMD_PICK(table, isa)                                                                  \
    ((isa) == QCC_ISA_NEON_DOT ? &qcc_##table##_neon_dot : &qcc_##table##_neon)
#else
#define QCC_SIMD_DECLARE(Table, table) extern const Table qcc_##table##_portable
#define QCC_SIMD_PICK(table, isa) ((void)(isa), &qcc_##table##_portable)
#endif

#endif
