/* A binary heap in an array. */
#ifndef QCC_RUNTIME_CPU_HEAP_H
#define QCC_RUNTIME_CPU_HEAP_H

#include <stdint.h>

/* Defines `sift`, which puts `item` at `at` or below it. `goes_above` compares two items. */
#define QCC_DEFINE_SIFT(Item, goes_above)                                                          \
    static void sift(Item heap[], int64_t count, int64_t at, Item item) {                          \
        for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {          \
            child += child + 1 < count && goes_above(heap[child + 1], heap[child]);                \
            if (!goes_above(heap[child], item))                                                    \
                break;                                                                             \
            heap[at] = heap[child];                                                                \
        }                                                                                          \
        heap[at] = item;                                                                           \
    }

#endif
