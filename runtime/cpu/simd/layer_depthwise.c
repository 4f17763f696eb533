#include "runtime/cpu/layer/depthwise.h"
#include "runtime/cpu/simd/product_cell.h"

/* Pixels summed together, to share each load of the weights. */
enum { PIXELS = VECTOR_BYTES == 64 ? 4 : 2 };

QCC_INLINE void sum_pixels(int vectors, QccCell cell, int pixels, const QccDepthwiseRow *row,
                           int64_t first) {
    VInt sum[PIXELS][BLOCK_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        VInt initial = cell == QCC_CELL_F32 ? (VInt){0} : v_load(row->initial + v * LANES);
        UNROLLED_FOR (int p = 0; p < pixels; p++)
            sum[p][v] = initial;
    }
    int64_t tap = 0;
    do {
        const char *cells = row->cells + first * row->pixel_bytes + row->offsets[tap];
        UNROLLED_FOR (int v = 0; v < vectors; v++) {
            VInt w = v_load(row->weights + (tap * BLOCK_VECTORS + v) * VECTOR_BYTES);
            UNROLLED_FOR (int p = 0; p < pixels; p++)
                sum[p][v] = cell_dot(cell, sum[p][v],
                                     v_load(cells + p * row->pixel_bytes + v * VECTOR_BYTES), w);
        }
    } while (++tap < row->taps);
    UNROLLED_FOR (int p = 0; p < pixels; p++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            v_store(row->sums + (first + p) * BLOCK + v * LANES, sum[p][v]);
}

QCC_INLINE void sum_row(int vectors, QccCell cell, QccDepthwiseRow row) {
    int64_t p = 0;
    for (; p + PIXELS <= row.pixels; p += PIXELS)
        sum_pixels(vectors, cell, PIXELS, &row, p);
    for (; p < row.pixels; p++)
        sum_pixels(vectors, cell, 1, &row, p);
}

static void sum(const QccDepthwiseRow *row) {
    if (row->cell == QCC_CELL_F32)
        WITH_VECTORS(row->width, sum_row, QCC_CELL_F32, *row);
    else
        WITH_VECTORS(row->width, sum_row, INT8_CELL, *row);
}

const QccDepthwise QCC_SIMD(depthwise) = {sum};
