/* A merge sort of indices in which no thread waits for another within a pass: each element finds
 * its place by searching the neighbouring run. Only the best `keep` of a run are carried on. */
#ifndef QCC_RUNTIME_CUDA_OPS_MERGE_CUH
#define QCC_RUNTIME_CUDA_OPS_MERGE_CUH

#include "runtime/cuda/ops/elements.cuh"

/* Sorted runs start `width` apart among `count` entries. */
struct QccMergePass {
    unsigned count, keep, width;
};

QCC_COMMON unsigned qcc_merge_items(QccMergePass pass) {
    unsigned held = pass.keep < pass.width ? pass.keep : pass.width;
    return pass.count / pass.width * held + (unsigned)qcc_min(pass.count % pass.width, held);
}

QCC_COMMON void qcc_swap(unsigned *&a, unsigned *&b) {
    unsigned *first = a;
    a = b;
    b = first;
}

/* How many of `count` places pass `test`, given that those which do come first. */
template <class Test> QCC_DEVICE unsigned qcc_count_leading(unsigned count, Test test) {
    unsigned low = 0;
    while (low < count) {
        unsigned middle = (low + count) / 2;
        if (test(middle))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* `is_better` must order all entries, without ties. */
template <class Better>
QCC_DEVICE void qcc_merge_item(QccMergePass pass, unsigned item, const unsigned *from, unsigned *to,
                               Better is_better) {
    unsigned held = min(pass.keep, pass.width), run = item / held, place = item % held;
    unsigned entry = from[run * pass.width + place], other = (run ^ 1) * pass.width;
    place += qcc_count_leading(other < pass.count ? min(held, pass.count - other) : 0,
                               [&](unsigned i) { return is_better(from[other + i], entry); });
    if (place < pass.keep)
        to[(run & ~1U) * pass.width + place] = entry;
}

#endif
