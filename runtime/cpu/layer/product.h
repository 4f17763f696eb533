/* The vectorised pieces that every convolution and matrix product is put together from.
 *
 * All of them multiply 4-byte cells: one instruction takes a cell of the activations against a
 * vector of weight cells, whether a cell holds four bytes, two shorts or one float. */
#ifndef QCC_RUNTIME_CPU_LAYER_PRODUCT_H
#define QCC_RUNTIME_CPU_LAYER_PRODUCT_H

#include "runtime/cpu/layer/epilogue.h"

/* The value is the number of elements in a cell. */
typedef enum { QCC_CELL_F32 = 1, QCC_CELL_I16 = 2, QCC_CELL_U8 = 4 } QccCell;

enum { QCC_CELL_BYTES = 4, QCC_TILE_ROWS = 6, QCC_MAX_BLOCK = 64 };
/* For estimates: how fast one core streams from the shared cache, and from main memory. */
enum { QCC_SHARED_BYTES_PER_CYCLE = 12, QCC_MEMORY_BYTES_PER_CYCLE = 6 };

/* sums[row][column] = initial[column] + the row's cells times the column's weights.
 * Integer sums wrap; float sums add in the order of the cells. */
typedef struct {
    QccCell cell;
    int columns;
    int64_t row_count;
    const char *const *rows;
    /* A row is `segments` runs of `steps` cells, each starting at an offset from its pointer. */
    const ptrdiff_t *offsets;
    int64_t segments, steps;
    const char *weights;    /* from `pack` */
    const int32_t *initial; /* NULL for zeros */
    void *sums;
    int64_t sums_pitch; /* in cells; whole vectors are stored */
    /* Memory to fetch meanwhile, a little at each step. Advances as it goes. */
    uintptr_t prefetch;
    int64_t prefetch_step;
    /* Each column has cells of its own, next to those of the column before; `steps` is 1. */
    bool depthwise;
    /* If set, with a `bounded` epilogue, results go straight there in place of `sums`. */
    const QccTarget *target;
    int64_t first_row, channel;
} QccMultiply;

/* A matrix of u8, i8, i16 or f32 to pack as weights; one of its two strides is 1. */
typedef struct {
    QccCell cell;
    int element_bytes;
    bool is_u8; /* stored less 128, as weights are signed */
    const void *data;
    int64_t columns, column_stride;
    int64_t segments, depth, depth_stride; /* each segment is padded to whole cells */
} QccMatrix;

static inline int64_t qcc_matrix_steps(const QccMatrix *m) {
    return m->segments * qcc_ceil_div(m->depth, m->cell);
}

typedef struct {
    /* The columns in a vector, in a tile, and that the epilogue finishes at once. */
    int lanes, panel, block;
    QccCell int8_cell;  /* how u8 activations are multiplied */
    int u8_offset;      /* `multiply` takes this off each byte of a u8 cell */
    int macs_per_cycle; /* of cells, at best */

    void (*multiply)(QccMultiply *m);
    /* The panel from column c starts at cell c * steps; columns are padded to whole vectors. */
    void (*pack)(const QccMatrix *m, void *packed);
    /* u8 to i16. */
    void (*widen)(const uint8_t *from, int16_t *to, int64_t count);
    /* Cell i gets element i of each of `cell` rows. Reads and writes whole blocks of u8. */
    void (*interleave)(QccCell cell, const void *const *rows, int64_t count, void *cells);
} QccProducts;

QCC_SIMD_DECLARE(QccProducts, products);

static inline size_t qcc_packed_bytes(const QccProducts *simd, const QccMatrix *m) {
    return (size_t)(qcc_round_up(m->columns, simd->lanes) * qcc_matrix_steps(m) * QCC_CELL_BYTES);
}

/* Has `m` fetch what is needed next, at an even pace. */
static inline void qcc_multiply_prefetch(const QccProducts *simd, QccMultiply *m, QccAhead ahead) {
    enum { LINE = 64 };
    int64_t tiles =
        qcc_ceil_div(m->row_count, QCC_TILE_ROWS) * qcc_ceil_div(m->columns, simd->panel);
    /* Fetching an unmapped address over and over is slow. */
    m->prefetch = ahead.bytes ? ahead.address : (uintptr_t)m->weights;
    m->prefetch_step = qcc_min(qcc_ceil_div(ahead.bytes, tiles * m->segments * m->steps), LINE);
}

#endif
