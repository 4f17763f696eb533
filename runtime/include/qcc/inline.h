/* How headers define the functions that host and device code have in common. */
#ifndef QCC_INLINE_H
#define QCC_INLINE_H

#define QCC_PRAGMA(text) _Pragma(#text)

#ifdef __CUDACC__
#define QCC_COMMON static inline __host__ __device__
#define QCC_UNROLL(rounds) /* nvcc needs no telling */
#else
#define QCC_COMMON static inline
#define QCC_UNROLL(rounds) QCC_PRAGMA(GCC unroll rounds)
#endif

/* Builds that only test would spend half their compile time on the kernels' many copies. */
#ifdef QCC_FEW_COPIES
#define QCC_INLINE QCC_COMMON
#else
#define QCC_INLINE QCC_COMMON __attribute__((always_inline))
#endif

#endif
