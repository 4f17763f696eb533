/* What follows a layer's sums: scale, bias, residual, activation and quantization. */
#ifndef QCC_RUNTIME_CPU_LAYER_EPILOGUE_H
#define QCC_RUNTIME_CPU_LAYER_EPILOGUE_H

#include "qcc/arithmetic.h"
#include "runtime/cpu/dispatch.h"

typedef enum { QCC_RESIDUAL_NONE, QCC_RESIDUAL_U8, QCC_RESIDUAL_F32 } QccResidual;

typedef struct {
    bool float_sums, quantizes, residual_last;
    QccResidual residual;
    QccActivation act;
    float alpha, beta;
    /* Set where integer sums go to u8, no result can overflow on the way, and the activation is
     * cheap: leaky_relu or hard_swish before any residual, or a clamp after it, which then acts on
     * the bytes through `low` and `high`. Such a layer is finished in registers. */
    bool bounded;
    bool uniform; /* the tables are the same for all channels, and hold only one block */
    /* For each channel, with a block to spare. */
    float *scale, *bias, *inverse_scale, *residual_scale;
    int32_t *zero_point, *residual_zero_point;
    uint8_t *low, *high;
} QccEpilogue;

/* Makes the tables for `channels` of `out`, or uniform ones for 0, with a scale of 1 and no bias.
 * `residual` may be NULL. False without memory. */
bool qcc_epilogue_init(QccEpilogue *e, QccCall *call, int64_t channels, const QccView *out,
                       const QccView *residual);
/* Sets `bounded` if it holds, given the greatest magnitude of any sum. */
void qcc_epilogue_bound(QccEpilogue *e, int64_t channels, int64_t greatest_sum);

/* The matrices that results go to and residuals come from. */
typedef struct {
    const QccEpilogue *epilogue;
    void *out;
    const void *residual;
    int64_t pitch; /* elements in a row */
} QccTarget;

typedef struct {
    /* `sums` has a block of cells for each of `rows`, of which `width` count, and is overwritten.
     * They are the target's from `first_row` and `channel` on. */
    void (*finish)(const QccTarget *target, void *sums, int64_t rows, int64_t first_row,
                   int64_t channel, int width);
} QccEpilogues;

QCC_SIMD_DECLARE(QccEpilogues, epilogues);

#endif
