#include "runtime/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };
/* Leaves room to round a size up. */
#define MAX_BYTES (SIZE_MAX / 4)

/* The sanitizer sees only the heap, and only whole allocations. */
#ifdef __SANITIZE_ADDRESS__
#define LEAST_MAPPED ((size_t)64 << 20)
#define CHUNK_SIZE(pool) 0
#else
#define LEAST_MAPPED ((size_t)HUGE_PAGE / 2)
#define CHUNK_SIZE(pool) ((pool)->chunk_size)
#endif

typedef struct QccChunk {
    QccBlock block; /* starts with this struct */
    size_t used;
    struct QccChunk *next;
} QccChunk;

static char *map_huge_pages(size_t size) {
    char *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t skipped = -(uintptr_t)start % HUGE_PAGE;
    if (skipped)
        munmap(start, skipped);
    munmap(start + skipped + size, HUGE_PAGE - skipped);
#ifdef MADV_HUGEPAGE
    madvise(start + skipped, size, MADV_HUGEPAGE);
#endif
    return start + skipped;
}

bool qcc_block_reserve(QccBlock *block, size_t size) {
    if (block->data && size <= block->size)
        return true;
    qcc_block_free(block);
    if (size > MAX_BYTES)
        return false;
    size_t total = qcc_align(size) + QCC_ALIGNMENT;
    bool mapped = total >= LEAST_MAPPED;
    if (mapped)
        total = (total + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    char *data = mapped ? map_huge_pages(total) : aligned_alloc(QCC_ALIGNMENT, total);
    if (!data)
        return false;
    if (!mapped)
        memset(data, 0, total);
    *block = (QccBlock){data, total - QCC_ALIGNMENT, mapped ? total : 0};
    return true;
}

void qcc_block_free(QccBlock *block) {
    if (block->mapped)
        munmap(block->data, block->mapped);
    else
        free(block->data);
    *block = (QccBlock){0};
}

static QccChunk *add_chunk(QccPool *pool, size_t bytes) {
    size_t header = qcc_align(sizeof(QccChunk)), least = CHUNK_SIZE(pool);
    QccBlock block = {0};
    if (!qcc_block_reserve(&block, header + (bytes > least ? bytes : least)))
        return NULL;
    QccChunk *chunk = (QccChunk *)block.data;
    *chunk = (QccChunk){block, header, pool->chunks};
    pool->chunks = chunk;
    return chunk;
}

static QccChunk *chunk_with_room(QccPool *pool, size_t bytes) {
    enum { CHUNKS_TRIED = 4 };
    QccChunk *chunk = pool->chunks;
    for (int i = 0; chunk && i < CHUNKS_TRIED; i++, chunk = chunk->next)
        if (bytes <= chunk->block.size - chunk->used)
            return chunk;
    return add_chunk(pool, bytes);
}

void *qcc_pool_alloc(QccPool *pool, size_t bytes) {
    QccChunk *chunk = bytes <= MAX_BYTES ? chunk_with_room(pool, qcc_align(bytes)) : NULL;
    if (!chunk) {
        pool->failed = true;
        return NULL;
    }
    char *data = chunk->block.data + chunk->used;
    chunk->used += qcc_align(bytes);
    return data;
}

void qcc_pool_free(QccPool *pool) {
    while (pool->chunks) {
        QccBlock block = pool->chunks->block;
        pool->chunks = pool->chunks->next;
        qcc_block_free(&block);
    }
}
