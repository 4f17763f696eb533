#include "passes/quantize/dense.h"

#include <math.h>
#include <omp.h>

#if defined(__x86_64__) && defined(__GLIBC__)
#define FOR_EACH_ISA __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_ISA
#endif

enum { LANES = 8, VECTORS = BAND_COLUMNS / LANES };
typedef float Vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

FOR_EACH_ISA static void band_product(const BandProduct *p) {
    for (int64_t j = 0; j < p->columns; j += BAND_COLUMNS) {
        Vector sum[BAND_ROWS * VECTORS] = {0};
        const float *a = p->a, *b = p->b + j;
        for (int64_t k = 0; k < p->depth; k++) {
#pragma GCC unroll 8
            for (int64_t i = 0; i < (int64_t)BAND_ROWS * VECTORS; i++)
                sum[i] += a[i / VECTORS * p->a_row_stride + k * p->a_depth_stride] *
                          ((const Vector *)(b + k * p->stride))[i % VECTORS];
        }
#pragma GCC unroll 8
        for (int64_t i = 0; i < (int64_t)BAND_ROWS * VECTORS; i++)
            ((Vector *)(p->c + i / VECTORS * p->stride + j))[i % VECTORS] += p->factor * sum[i];
    }
}

void dense_band_product(const BandProduct *p) {
    band_product(p);
}

void dense_add_scaled(float *to, const float *from, float factor, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

bool dense_cholesky(float *h, int64_t size) {
    for (int64_t i = 0; i < size; i++) {
        int64_t band = i / BAND_ROWS * BAND_ROWS, left = i / BAND_COLUMNS * BAND_COLUMNS;
        float *row = h + i * size;
        if (i == band)
            band_product(
                &(BandProduct){h + i, h + left, row + left, 1, size, size, size - left, i, -1.0f});
        for (int64_t k = band; k < i; k++)
            dense_add_scaled(row + i, h + k * size + i, -h[k * size + i], size - i);
        if (!isnormal(row[i]) || row[i] < 0)
            return false;
        float inverse = 1.0f / sqrtf(row[i]);
        for (int64_t j = i; j < size; j++)
            row[j] *= inverse;
    }
    return true;
}

int dense_threads(int threads) {
    return threads ? threads : omp_get_max_threads();
}
