/* The matrix product at the heart of every layer, and the packing of its weights. */
#include "runtime/cpu/simd/product_cell.h"

/* A tile's sums fill the registers: 6 rows of a panel, which is a block or half of one. */
enum { PANEL_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, PANEL = PANEL_VECTORS * LANES };

QCC_INLINE void multiply_tile(QccCell cell, int vectors, int rows, QccMultiply *m, int column,
                              int64_t first_row) {
    VInt sum[QCC_TILE_ROWS][PANEL_VECTORS];
    UNROLLED_FOR (int v = 0; v < vectors; v++) {
        VInt initial = m->initial ? v_load(m->initial + column + v * LANES) : (VInt){0};
        UNROLLED_FOR (int r = 0; r < rows; r++)
            sum[r][v] = initial;
    }
    const char *x[QCC_TILE_ROWS];
    UNROLLED_FOR (int r = 0; r < rows; r++)
        x[r] = m->rows[first_row + r];
    const char *weights = m->weights + column * m->segments * m->steps * QCC_CELL_BYTES;
    uintptr_t prefetch = m->prefetch, prefetch_step = (uintptr_t)m->prefetch_step;
    const ptrdiff_t *offset = m->offsets, *last = offset + m->segments;
    do {
        ptrdiff_t at = *offset, end = at + m->steps * QCC_CELL_BYTES;
        do {
            VInt w[PANEL_VECTORS];
            UNROLLED_FOR (int v = 0; v < vectors; v++)
                w[v] = v_load(weights + v * VECTOR_BYTES);
            __builtin_prefetch((const void *)prefetch, 0, 2); // NOLINT(performance-no-int-to-ptr)
            UNROLLED_FOR (int r = 0; r < rows; r++) {
                VInt cells = v_broadcast(x[r] + at);
                UNROLLED_FOR (int v = 0; v < vectors; v++)
                    sum[r][v] = cell_dot(cell, sum[r][v], cells, w[v]);
            }
            weights += vectors * VECTOR_BYTES;
            prefetch += prefetch_step;
            at += QCC_CELL_BYTES;
        } while (at != end);
    } while (++offset != last);
    m->prefetch = prefetch;
    int64_t pitch = m->sums_pitch;
    int32_t *out = (int32_t *)m->sums + first_row * pitch + column;
    UNROLLED_FOR (int r = 0; r < rows; r++)
        UNROLLED_FOR (int v = 0; v < vectors; v++)
            v_store(out + r * pitch + v * LANES, sum[r][v]);
}

QCC_INLINE void multiply_panel(QccCell cell, int vectors, QccMultiply *m, int column) {
    int64_t row = 0, left = m->row_count;
    for (; left > 10 || left == 6; row += 6, left -= 6)
        multiply_tile(cell, vectors, 6, m, column, row);
    /* The rest goes in tiles of like height, since a low tile waits on its few sums. */
    for (; left > 8 || left == 5; row += 5, left -= 5)
        multiply_tile(cell, vectors, 5, m, column, row);
    for (; left >= 4; row += 4, left -= 4)
        multiply_tile(cell, vectors, 4, m, column, row);
    if (left == 3)
        multiply_tile(cell, vectors, 3, m, column, row);
    else if (left == 2)
        multiply_tile(cell, vectors, 2, m, column, row);
    else if (left == 1)
        multiply_tile(cell, vectors, 1, m, column, row);
}

#if VECTOR_BYTES == 64
#define EACH_WIDTH(X, cell) X(cell, 1) X(cell, 2) X(cell, 3) X(cell, 4)
#else
#define EACH_WIDTH(X, cell) X(cell, 1) X(cell, 2)
#endif
#if HAS_DOT4
#define EACH_PANEL(X) EACH_WIDTH(X, F32) EACH_WIDTH(X, I16) EACH_WIDTH(X, U8)
#else
#define EACH_PANEL(X) EACH_WIDTH(X, F32) EACH_WIDTH(X, I16)
#endif

#define DEFINE_PANEL(cell, vectors)                                                                \
    static void panel_##cell##_##vectors(QccMultiply *m, int column) {                             \
        multiply_panel(QCC_CELL_##cell, vectors, m, column);                                       \
    }
EACH_PANEL(DEFINE_PANEL)

static void multiply(QccMultiply *m) {
#define PANEL_ROW(cell, vectors) [QCC_CELL_##cell][(vectors)-1] = panel_##cell##_##vectors,
    static void (*const panels[][PANEL_VECTORS])(QccMultiply *, int) = {EACH_PANEL(PANEL_ROW)};
    for (int column = 0; column < m->columns; column += PANEL)
        panels[m->cell][(qcc_min(m->columns - column, PANEL) - 1) / LANES](m, column);
}

static void widen(const uint8_t *restrict from, int16_t *restrict to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i];
}

static void interleave(QccCell cell, const void *const *rows, int64_t count, void *cells) {
    if (cell == QCC_CELL_F32) {
        memcpy(cells, rows[0], (size_t)count * sizeof(float));
        return;
    }
    const char *a = rows[0], *b = rows[1], *c = rows[HAS_DOT4 * 2], *d = rows[HAS_DOT4 * 3];
    for (int64_t i = 0; i < count; i += BLOCK) {
        VInt out[BLOCK_VECTORS];
        if (HAS_DOT4)
            v_interleave(v_load(a + i), v_load(b + i), v_load(c + i), v_load(d + i), out);
        else
            v_interleave(v_load(a + i), (VInt){0}, v_load(b + i), (VInt){0}, out);
        UNROLLED_FOR (int v = 0; v < BLOCK_VECTORS; v++)
            v_store((int32_t *)cells + i + v * LANES, out[v]);
    }
}

/* One cell from `count` elements, with zeros after them. */
QCC_INLINE uint32_t gather_cell(const QccMatrix *m, const char *from, int64_t count) {
    uint32_t cell = 0;
    int bits = 32 / (int)m->cell;
    for (int64_t i = 0; i < count; i++, from += m->depth_stride * m->element_bytes) {
        uint32_t element = 0;
        if (m->element_bytes == 1)
            element = (uint32_t)(m->is_u8 ? *(const uint8_t *)from - 128 : *(const int8_t *)from);
        else
            memcpy(&element, from, m->element_bytes == 2 ? 2 : 4);
        cell |= (element & ~0U >> (32 - bits)) << bits * i;
    }
    return cell;
}

/* Whole cells of a matrix whose elements are adjacent along its depth. */
static void pack_along_depth(const QccMatrix *m, const char *from, int columns, int64_t steps,
                             uint32_t *to, int width) {
    enum { RUN = 32 }; /* steps whose lines of the panel stay in cache together */
    int64_t stride = m->column_stride * m->element_bytes;
    uint32_t flip = m->is_u8 ? 0x80808080U : 0;
    bool widens = m->element_bytes * (int)m->cell < QCC_CELL_BYTES;
    for (int64_t first = 0; first < steps; first += RUN)
        for (int c = 0; c < columns; c++) {
            const char *column = from + c * stride;
            int64_t end = qcc_min(steps, first + RUN);
            for (int64_t s = first; widens && s < end; s++) {
                int16_t pair[] = {(int8_t)((uint8_t)column[2 * s] ^ flip),
                                  (int8_t)((uint8_t)column[2 * s + 1] ^ flip)};
                memcpy(&to[s * width + c], pair, sizeof pair);
            }
            for (int64_t s = first; !widens && s < end; s++) {
                uint32_t cell;
                memcpy(&cell, column + s * QCC_CELL_BYTES, sizeof cell);
                to[s * width + c] = cell ^ flip;
            }
        }
}

/* Whole cells of f32, or of a u8 activation, whose elements are adjacent along its columns. */
static void pack_along_columns(const QccMatrix *m, const char *from, int columns, int64_t steps,
                               uint32_t *to, int width) {
    int64_t stride = m->depth_stride * m->element_bytes;
    for (int64_t s = 0; s < steps; s++, to += width) {
        const void *rows[QCC_CELL_U8];
        for (int i = 0; i < QCC_CELL_U8; i++)
            rows[i] = from + (s * m->cell + qcc_min(i, m->cell - 1)) * stride;
        if (m->cell == QCC_CELL_F32) {
            interleave(m->cell, rows, columns, to);
            continue;
        }
        int32_t cells[BLOCK];
        interleave(m->cell, rows, BLOCK, cells);
        for (int c = 0; c < width; c += LANES) {
            VInt v = v_load(cells + c);
            v_store(to + c, HAS_DOT4 ? v ^ (int32_t)0x80808080U : (VInt)((VShort)v - 128));
        }
    }
}

static void pack_segment(const QccMatrix *m, const char *from, int columns, uint32_t *to,
                         int width) {
    int64_t whole = m->depth / m->cell, steps = qcc_ceil_div(m->depth, m->cell);
    int64_t column_bytes = m->column_stride * m->element_bytes;
    (m->depth_stride == 1 ? pack_along_depth : pack_along_columns)(m, from, columns, whole, to,
                                                                   width);
    from += whole * m->cell * m->depth_stride * m->element_bytes;
    for (int c = 0; whole < steps && c < columns; c++)
        to[whole * width + c] = gather_cell(m, from + c * column_bytes, m->depth % m->cell);
    for (int64_t s = 0; columns < width && s < steps; s++)
        memset(to + s * width + columns, 0, (size_t)(width - columns) * QCC_CELL_BYTES);
}

static void pack(const QccMatrix *m, void *packed) {
    uint32_t *to = packed;
    for (int64_t first = 0; first < m->columns; first += PANEL) {
        int columns = (int)qcc_min(m->columns - first, PANEL),
            width = (int)qcc_round_up(columns, LANES);
        for (int64_t s = 0; s < m->segments; s++, to += qcc_ceil_div(m->depth, m->cell) * width) {
            int64_t start = first * m->column_stride + s * m->depth * m->depth_stride;
            pack_segment(m, (const char *)m->data + start * m->element_bytes, columns, to, width);
        }
    }
}

const QccProducts QCC_SIMD(products) = {
    .lanes = LANES,
    .panel = PANEL,
    .block = BLOCK,
    .int8_cell = INT8_CELL,
    .macs_per_cycle = 2 * LANES,
    .multiply = multiply,
    .pack = pack,
    .widen = widen,
    .interleave = interleave,
};
