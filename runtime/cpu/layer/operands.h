/* Products of two activations. The right one is packed like a weight, as b - 128, so
 *   sum (a - za)(b - zb) = sum a (b - 128) - za sum (b - 128) + (128 - zb) sum (a - za):
 * the product itself, a term for each column, and a term for each row. */
#ifndef QCC_RUNTIME_CPU_LAYER_OPERANDS_H
#define QCC_RUNTIME_CPU_LAYER_OPERANDS_H

#include "runtime/cpu/layer/product.h"
#include "runtime/ops/layer.h"

/* Rows that are multiplied together. */
enum { QCC_STRIP_ROWS = 2 * QCC_TILE_ROWS };

/* `columns` of an activation as a right operand; the caller sets the data. */
QccMatrix qcc_right_operand(const QccProducts *simd, const QccView *v, int64_t columns,
                            int64_t column_stride, int64_t depth, int64_t depth_stride);

typedef struct {
    const char *rows[QCC_STRIP_ROWS];
    int32_t centred_sums[QCC_STRIP_ROWS]; /* INT8 only */
} QccStrip;

/* The room that qcc_left_strip and qcc_column_terms need. */
int64_t qcc_strip_bytes(const QccMatrix *right);
/* Readies `count` rows of `a`, `pitch` elements apart from element `first` on. */
void qcc_left_strip(const QccProducts *simd, const QccMatrix *right, const QccView *a,
                    int64_t first, int64_t pitch, int64_t count, void *room, QccStrip *strip);
/* Fills `terms` with -za sum (b - 128), in whole vectors. */
void qcc_column_terms(const QccProducts *simd, const QccMatrix *right, const char *packed, int za,
                      void *room, int32_t *terms);
/* Multiplies by all columns of a packed operand. `initial` may be NULL. */
void qcc_multiply_all(const QccProducts *simd, const QccMatrix *right, const char *packed,
                      const char *const *rows, int64_t count, const int32_t *initial, int32_t *sums,
                      int64_t sums_pitch);

#endif
