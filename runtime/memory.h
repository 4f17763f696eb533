/* Memory for weights and activations: aligned, zeroed, in huge pages when large, and readable for
 * QCC_ALIGNMENT bytes past its end. All zeros is an empty block or pool. */
#ifndef QCC_RUNTIME_MEMORY_H
#define QCC_RUNTIME_MEMORY_H

#include "runtime/kernel.h"

typedef struct {
    char *data;
    size_t size;
    size_t mapped; /* 0 if it comes from the heap */
} QccBlock;

/* Makes the block hold at least `size` bytes. If it has to grow it loses its contents, and without
 * memory it is left empty. */
bool qcc_block_reserve(QccBlock *block, size_t size);
void qcc_block_free(QccBlock *block);

/* Many allocations that are freed together. */
typedef struct {
    size_t chunk_size; /* a guess at the total; pages that are never used cost nothing */
    struct QccChunk *chunks;
    bool failed; /* stays set once an allocation has returned NULL */
} QccPool;

void *qcc_pool_alloc(QccPool *pool, size_t bytes);
void qcc_pool_free(QccPool *pool);

#define QCC_POOL_ARRAY(pool, T, count) ((T *)qcc_pool_alloc(pool, sizeof(T) * (size_t)(count)))

static inline size_t qcc_align(size_t bytes) {
    return (bytes + QCC_ALIGNMENT - 1) / QCC_ALIGNMENT * QCC_ALIGNMENT;
}

#endif
