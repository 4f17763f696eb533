#include "runtime/cpu/layer/peak.h"

#include "runtime/cpu/layer/product.h"

int64_t qcc_peak_burst(QccIsa isa, bool int8) {
    enum { STEPS = 96, ROWS = 4 * QCC_TILE_ROWS, CALLS = 100 };
    static const _Alignas(QCC_ALIGNMENT) char zeros[STEPS * QCC_MAX_BLOCK * QCC_CELL_BYTES];
    static const ptrdiff_t offset = 0;
    _Alignas(QCC_ALIGNMENT) int32_t sums[QCC_MAX_BLOCK];
    const char *rows[ROWS];
    for (int r = 0; r < ROWS; r++)
        rows[r] = zeros;
    const QccProducts *simd = QCC_SIMD_PICK(products, isa);
    QccMultiply m = {.cell = int8 ? simd->int8_cell : QCC_CELL_F32,
                     .columns = simd->block,
                     .row_count = ROWS,
                     .rows = rows,
                     .offsets = &offset,
                     .segments = 1,
                     .steps = STEPS,
                     .weights = zeros,
                     .sums = sums,
                     .prefetch = (uintptr_t)zeros};
    for (int i = 0; i < CALLS; i++)
        simd->multiply(&m);
    return (int64_t)CALLS * ROWS * STEPS * simd->block * m.cell;
}
