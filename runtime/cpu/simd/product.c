/* The tile kernel at the heart of every layer. */
#include "runtime/cpu/simd/finish.h"

/* Constants of each copy of the kernel. */
typedef struct {
    QccCell cell;
    int vectors;
    bool depthwise;
} Form;

typedef struct {
    Finish finish;
    const QccMultiply *m;
    const char *weights;
    uintptr_t prefetch;
    int column;
} Panel;

QCC_INLINE void add_step(Form form, int rows, VInt sum[][BLOCK_VECTORS], const char *const *x,
                         ptrdiff_t at, const char *weights) {
    VInt w[PANEL_VECTORS];
    UNROLLED_FOR (int v = 0; v < form.vectors; v++)
        w[v] = v_load(weights + v * VECTOR_BYTES);
    UNROLLED_FOR (int r = 0; r < rows; r++) {
        VInt shared = form.depthwise ? (VInt){0} : v_broadcast(x[r] + at);
        UNROLLED_FOR (int v = 0; v < form.vectors; v++) {
            VInt cells = form.depthwise ? v_load(x[r] + at + v * VECTOR_BYTES) : shared;
            sum[r][v] = cell_dot(form.cell, sum[r][v], cells, w[v]);
        }
    }
}

QCC_INLINE void sum_tile(Form form, int rows, VInt sum[][BLOCK_VECTORS], Panel *p, int64_t first) {
    const QccMultiply *m = p->m;
    const char *x[QCC_TILE_ROWS], *weights = p->weights;
    UNROLLED_FOR (int r = 0; r < rows; r++)
        x[r] = m->rows[first + r];
    uintptr_t prefetch = p->prefetch, prefetch_step = (uintptr_t)m->prefetch_step;
    const ptrdiff_t *offset = m->offsets, *last = offset + m->segments;
    do {
        ptrdiff_t at = *offset + (form.depthwise ? p->column * QCC_CELL_BYTES : 0);
        ptrdiff_t end = at + m->steps * QCC_CELL_BYTES;
        do {
            if (!form.depthwise)
                prefetch_far(prefetch);
            add_step(form, rows, sum, x, at, weights);
            weights += form.vectors * VECTOR_BYTES;
            prefetch += prefetch_step;
            at += QCC_CELL_BYTES;
        } while (!form.depthwise && at != end);
    } while (++offset != last);
    p->prefetch = form.depthwise ? 0 : prefetch;
}

QCC_INLINE void multiply_tile(Form form, int rows, Panel *p, int64_t first) {
    const QccMultiply *m = p->m;
    bool finishes = form.cell == INT8_CELL && m->target;
    VInt sum[QCC_TILE_ROWS][BLOCK_VECTORS];
    UNROLLED_FOR (int v = 0; v < form.vectors; v++) {
        VInt initial = m->initial ? v_load(m->initial + p->column + v * LANES) : (VInt){0};
        UNROLLED_FOR (int r = 0; r < rows; r++)
            sum[r][v] = initial;
    }
    if (finishes && !form.depthwise) {
        /* The residual, or else the lines to be written, arrive while the tile is summed. */
        UNROLLED_FOR (int r = 0; r < rows; r++)
            __builtin_prefetch(p->finish.residual + (first + r) * p->finish.pitch);
    }
    sum_tile(form, rows, sum, p, first);
    if (finishes) {
        finish_tile(form.vectors, rows, sum, &p->finish, first);
        return;
    }
    int64_t pitch = m->sums_pitch;
    int32_t *out = (int32_t *)m->sums + first * pitch + p->column;
    UNROLLED_FOR (int r = 0; r < rows; r++)
        UNROLLED_FOR (int v = 0; v < form.vectors; v++)
            v_store(out + r * pitch + v * LANES, sum[r][v]);
}

QCC_INLINE void multiply_panel(Form form, QccMultiply *m, int column) {
    Panel p;
    p.m = m;
    p.weights = m->weights + column * m->segments * m->steps * QCC_CELL_BYTES;
    p.prefetch = m->prefetch;
    p.column = column;
    if (form.cell == INT8_CELL && m->target)
        p.finish = finish_begin(m->target, m->first_row, m->channel + column,
                                (int)qcc_min(m->columns - column, PANEL));
    else
        p.finish = (Finish){0};
    int64_t row = 0, left = m->row_count;
    for (; left > 10 || left == 6; row += 6, left -= 6)
        multiply_tile(form, 6, &p, row);
    /* The rest goes in tiles of like height, since a low tile waits on its few sums. */
    for (; left > 8 || left == 5; row += 5, left -= 5)
        multiply_tile(form, 5, &p, row);
    for (; left >= 4; row += 4, left -= 4)
        multiply_tile(form, 4, &p, row);
    if (left == 3)
        multiply_tile(form, 3, &p, row);
    else if (left == 2)
        multiply_tile(form, 2, &p, row);
    else if (left == 1)
        multiply_tile(form, 1, &p, row);
    m->prefetch = p.prefetch;
}

#if VECTOR_REGISTERS == 32
#define EACH_WIDTH(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__)
#else
#define EACH_WIDTH(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__)
#endif
#if HAS_DOT4
#define EACH_INT8_FORM(X) EACH_WIDTH(X, I16, 0) EACH_WIDTH(X, U8, 0) EACH_WIDTH(X, U8, 1)
#else
#define EACH_INT8_FORM(X) EACH_WIDTH(X, I16, 0) EACH_WIDTH(X, I16, 1)
#endif
#define EACH_FORM(X) EACH_WIDTH(X, F32, 0) EACH_WIDTH(X, F32, 1) EACH_INT8_FORM(X)

#define DEFINE_PANEL(vectors, cell, depthwise)                                                     \
    static void panel_##cell##_##vectors##_##depthwise(QccMultiply *m, int column) {               \
        multiply_panel((Form){QCC_CELL_##cell, vectors, depthwise}, m, column);                    \
    }
EACH_FORM(DEFINE_PANEL)

void QCC_SIMD(multiply)(QccMultiply *m) {
#define PANEL_ROW(vectors, cell, depthwise)                                                        \
    [QCC_CELL_##cell][depthwise][(vectors)-1] = panel_##cell##_##vectors##_##depthwise,
    static void (*const panels[][2][PANEL_VECTORS])(QccMultiply *, int) = {EACH_FORM(PANEL_ROW)};
    for (int column = 0; column < m->columns; column += PANEL)
        panels[m->cell][m->depthwise][(qcc_min(m->columns - column, PANEL) - 1) / LANES](m, column);
}
