/* The vectorised loops of the kernels in this folder; simd/ has a file for each table. */
#ifndef QCC_RUNTIME_CPU_LOOPS_H
#define QCC_RUNTIME_CPU_LOOPS_H

#include "qcc/functions.h"
#include "qcc/sampling.h"
#include "runtime/cpu/rows.h"
#include "runtime/ops/reduction.h"

/* `out` may be one of the operands. */
typedef struct {
    const float *x, *y, *z;
    float a, b;
} QccOperands;

typedef struct {
    void (*apply[QCC_FUNCTION_COUNT])(float *out, const QccOperands *in, int64_t count);
    /* Folds element i into lanes[i % QCC_SUM_LANES] by add, mul, min or max. */
    void (*fold)(QccFunction f, float *lanes, const float *x, int64_t count);
} QccFunctionLoops;

QCC_SIMD_DECLARE(QccFunctionLoops, function_loops);

static inline void qcc_apply(QccIsa isa, QccFunction f, float *out, const float *x, const float *y,
                             int64_t count) {
    QCC_SIMD_PICK(function_loops, isa)->apply[f](out, &(QccOperands){x, y}, count);
}

static inline void qcc_fill(float *out, float value, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = value;
}

/* to[r * to_stride + c] = from[c * from_stride + r], in elements. */
typedef struct {
    int64_t rows, columns, to_stride, from_stride;
} QccTransposition;

typedef struct {
    void (*bytes)(void *to, const void *from, QccTransposition t);
    void (*words)(void *to, const void *from, QccTransposition t);
} QccTransposeLoops;

QCC_SIMD_DECLARE(QccTransposeLoops, transpose_loops);

/* One row of a pool's result, from a line in which the window's rows are already folded. */
typedef struct {
    QccPoolAxis across;
    int64_t channels;
    QccCells down;
    const QccRowScales *scales; /* for exact means */
} QccPoolRow;

/* Those marked so read and write up to QCC_ALIGNMENT elements past the end. */
typedef struct {
    void (*max_bytes)(uint8_t *out, const uint8_t *x, const uint8_t *y, int64_t count);
    /* Spills. The sum of each of `count` columns over rows that are `stride` apart. */
    void (*sum_bytes)(uint32_t *sums, const uint8_t *x, int64_t count, int64_t stride,
                      int64_t rows);
    /* These four spill. */
    void (*byte_maxima)(void *out, const void *line, const QccPoolRow *row);
    void (*maxima)(void *out, const void *line, const QccPoolRow *row);
    void (*means)(void *out, const void *line, const QccPoolRow *row);
    void (*exact_means)(void *out, const void *line, const QccPoolRow *row);
} QccPoolLoops;

QCC_SIMD_DECLARE(QccPoolLoops, pool_loops);

/* The taps of each cell of a resized axis, and `width` weights for each. */
typedef struct {
    int64_t cells, width;
    QccTaps *taps;
    float *weights;
} QccTapTable;

typedef struct {
    /* sum += weight * x */
    void (*accumulate)(float *sum, const float *x, float weight, int64_t count);
    /* Blends pixels of `inner` floats. Reads and writes up to a vector past the end. */
    void (*blend)(float *out, const float *line, const QccTapTable *table, int64_t inner,
                  float outside);
} QccResizeLoops;

QCC_SIMD_DECLARE(QccResizeLoops, resize_loops);

/* Each takes one row; `out` may be `x`, and `work` has the row's length. */
typedef struct {
    void (*softmax)(float *out, const float *x, float *work, bool logarithm, int64_t count);
    void (*layer_norm)(float *out, const float *x, float *work, const float *scale,
                       const float *bias, float epsilon, int64_t count);
    void (*batch_norm)(float *out, const float *x, const float *mean, const float *gain,
                       const float *bias, int64_t count);
    /* Here `work` has four times the length. */
    void (*lrn)(float *out, const float *x, float *work, const QccLrn *lrn, int64_t count);
} QccNormLoops;

QCC_SIMD_DECLARE(QccNormLoops, norm_loops);

#endif
