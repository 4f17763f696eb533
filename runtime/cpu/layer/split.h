/* How a layer's result is cut into tasks: rows by blocks of channels. */
#ifndef QCC_RUNTIME_CPU_LAYER_SPLIT_H
#define QCC_RUNTIME_CPU_LAYER_SPLIT_H

#include "runtime/kernel.h"

/* Costs are in cycles. */
typedef struct {
    int64_t rows, blocks;
    int64_t most_rows; /* in one task, so that its data stays in cache */
    double cell_cost;  /* of one row of one block */
    double row_cost;   /* of getting a row ready, which each task pays for its rows */
    double block_cost; /* of fetching a block's weights, likewise */
} QccWork;

typedef struct {
    int64_t rows, blocks;
    int64_t row_parts, block_parts;
} QccSplit;

/* The split that is estimated to finish first. */
QccSplit qcc_split(const QccWork *work, int threads);

static inline QccSpan qcc_split_rows(const QccSplit *s, int64_t task) {
    return qcc_span(s->rows, s->row_parts, task / s->block_parts);
}

static inline QccSpan qcc_split_blocks(const QccSplit *s, int64_t task) {
    return qcc_span(s->blocks, s->block_parts, task % s->block_parts);
}

static inline int64_t qcc_split_most_rows(const QccSplit *s) {
    return qcc_ceil_div(s->rows, s->row_parts);
}

/* The size of one core's second-level cache. */
int64_t qcc_cache_bytes(void);

#endif
