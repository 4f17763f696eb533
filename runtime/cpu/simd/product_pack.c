/* Gets operands into the form that the tile kernel reads. */
#include "runtime/cpu/simd/product_cell.h"

static void widen(const uint8_t *restrict from, int16_t *restrict to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i];
}

static void interleave(QccCell cell, const void *const *rows, int64_t count, void *cells) {
    if (cell == QCC_CELL_F32) {
        memcpy(cells, rows[0], (size_t)count * sizeof(float));
        return;
    }
    const char *a = rows[0], *b = rows[1], *c = rows[INT8_CELL - 2], *d = rows[INT8_CELL - 1];
    uintptr_t last = (uintptr_t)d, gap = (uintptr_t)b - (uintptr_t)a;
    for (int64_t i = 0; i < count; i += BLOCK) {
        VInt out[BLOCK_VECTORS];
        /* Where the rows are evenly spaced, these are the next two. */
        prefetch_far(last + (uintptr_t)i + gap);
        prefetch_far(last + (uintptr_t)i + 2 * gap);
        if (HAS_DOT4)
            v_interleave(v_load(a + i), v_load(b + i), v_load(c + i), v_load(d + i), out);
        else
            v_interleave(v_load(c + i), (VInt){0}, v_load(d + i), (VInt){0}, out);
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
    .u8_offset = DOT4_OFFSET,
    .macs_per_cycle = 2 * LANES,
    .multiply = QCC_SIMD(multiply),
    .pack = pack,
    .widen = widen,
    .interleave = interleave,
};
