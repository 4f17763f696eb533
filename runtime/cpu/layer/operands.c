#include "runtime/cpu/layer/operands.h"

#include <string.h>

QccMatrix qcc_right_operand(const QccProducts *simd, const QccView *v, int64_t columns,
                            int64_t column_stride, int64_t depth, int64_t depth_stride) {
    bool int8 = v->scale_count > 0;
    return (QccMatrix){.cell = int8 ? simd->int8_cell : QCC_CELL_F32,
                       .element_bytes = int8 ? 1 : 4,
                       .is_u8 = int8,
                       .columns = columns,
                       .column_stride = column_stride,
                       .segments = 1,
                       .depth = depth,
                       .depth_stride = depth_stride};
}

int64_t qcc_strip_bytes(const QccMatrix *right) {
    return QCC_STRIP_ROWS * qcc_matrix_steps(right) * QCC_CELL_BYTES;
}

void qcc_left_strip(const QccProducts *simd, const QccMatrix *right, const QccView *a,
                    int64_t first, int64_t pitch, int64_t count, void *room, QccStrip *strip) {
    for (int64_t r = 0; r < count; r++) {
        const uint8_t *row = (const uint8_t *)a->data + (first + r * pitch) * right->element_bytes;
        strip->rows[r] = (const char *)row;
        if (right->cell == QCC_CELL_I16) {
            int16_t *wide = (int16_t *)room + r * qcc_round_up(right->depth, QCC_CELL_I16);
            simd->widen(row, wide, right->depth);
            strip->rows[r] = (const char *)wide;
        }
        int32_t sum = 0;
        for (int64_t k = 0; right->is_u8 && k < right->depth; k++)
            sum += row[k];
        strip->centred_sums[r] = right->is_u8 ? sum - (int32_t)right->depth * a->zero_point[0] : 0;
    }
}

void qcc_column_terms(const QccProducts *simd, const QccMatrix *right, const char *packed, int za,
                      void *room, int32_t *terms) {
    uint32_t cell = (uint32_t)za * (right->cell == QCC_CELL_U8 ? 0x01010101U : 0x00010001U);
    for (int64_t s = 0; s < qcc_matrix_steps(right); s++)
        memcpy((char *)room + s * QCC_CELL_BYTES, &cell, sizeof cell);
    qcc_multiply_all(simd, right, packed, (const char *[]){room}, 1, NULL, terms, 0);
    for (int64_t c = 0; c < right->columns; c++)
        terms[c] = -terms[c];
}

void qcc_multiply_all(const QccProducts *simd, const QccMatrix *right, const char *packed,
                      const char *const *rows, int64_t count, const int32_t *initial, int32_t *sums,
                      int64_t sums_pitch) {
    static const ptrdiff_t offset = 0;
    QccMultiply m = {right->cell,
                     .row_count = count,
                     .rows = rows,
                     .offsets = &offset,
                     .segments = 1,
                     .steps = qcc_matrix_steps(right),
                     .sums_pitch = sums_pitch,
                     .prefetch = (uintptr_t)packed};
    for (int64_t r = 0; !m.steps && r < count; r++)
        memset(sums + r * sums_pitch, 0,
               (size_t)qcc_round_up(right->columns, simd->lanes) * sizeof *sums);
    for (int64_t c = 0; m.steps && c < right->columns; c += simd->block) {
        m.columns = (int)qcc_min(simd->block, right->columns - c);
        m.weights = packed + c * m.steps * QCC_CELL_BYTES;
        m.initial = initial ? initial + c : NULL;
        m.sums = sums + c;
        simd->multiply(&m);
    }
}
