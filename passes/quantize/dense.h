/* The float matrix arithmetic of second-order rounding. Each sum runs in one order and without
 * fused operations, so the bits are the same on every CPU. */
#ifndef QCC_PASSES_QUANTIZE_DENSE_H
#define QCC_PASSES_QUANTIZE_DENSE_H

#include <stdbool.h>
#include <stdint.h>

enum { BAND_ROWS = 4, BAND_COLUMNS = 16 };

static inline int64_t dense_padded(int64_t columns) {
    return (columns + BAND_COLUMNS - 1) / BAND_COLUMNS * BAND_COLUMNS;
}

/* c[i][j] += factor * sum over k < depth of a[i][k] * b[k][j], for BAND_ROWS rows of c. */
typedef struct {
    const float *a, *b;
    float *c;
    int64_t a_row_stride, a_depth_stride;
    int64_t stride;  /* of the rows of b and c */
    int64_t columns; /* a multiple of BAND_COLUMNS */
    int64_t depth;
    float factor;
} BandProduct;

void dense_band_product(const BandProduct *p);
/* to += factor * from */
void dense_add_scaled(float *to, const float *from, float factor, int64_t count);
/* Replaces the upper triangle of h, whose size is a multiple of BAND_COLUMNS, by that of R with
 * h = R'R, and spoils the rest. False if h is not positive definite. */
bool dense_cholesky(float *h, int64_t size);

/* For OpenMP's num_threads; 0 stands for its default. */
int dense_threads(int threads);

#endif
