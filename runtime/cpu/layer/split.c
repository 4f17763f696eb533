#include "runtime/cpu/layer/split.h"

#include <math.h>
#include <unistd.h>

enum { TASK_CYCLES = 400, EXTRA_ROUNDS = 3, MOST_PARTS_PER_THREAD = 4 };

static double finish_time(const QccWork *work, QccSplit s, int threads) {
    double rows = (double)qcc_ceil_div(work->rows, s.row_parts);
    double blocks = (double)qcc_ceil_div(work->blocks, s.block_parts);
    double task = rows * (blocks * work->cell_cost + work->row_cost) + blocks * work->block_cost;
    /* Cores are seldom equally fast, and the others can only take over whole tasks. */
    double straggling = threads > 1 ? 0.2 : 0;
    return ((double)qcc_ceil_div(s.row_parts * s.block_parts, threads) + straggling) *
           (task + TASK_CYCLES);
}

QccSplit qcc_split(const QccWork *work, int threads) {
    int64_t fewest = qcc_ceil_div(work->rows, qcc_max(work->most_rows, 1));
    QccSplit best = {work->rows, work->blocks, fewest, 1};
    double best_time = finish_time(work, best, threads);
    int64_t most_block_parts = qcc_min(work->blocks, (int64_t)threads * MOST_PARTS_PER_THREAD);
    for (int64_t block_parts = 1; block_parts <= most_block_parts; block_parts++) {
        int64_t rounds = qcc_ceil_div(fewest * block_parts, threads);
        for (int64_t more = 0; more <= EXTRA_ROUNDS; more++) {
            int64_t row_parts = qcc_min((rounds + more) * threads / block_parts, work->rows);
            QccSplit s = {work->rows, work->blocks, row_parts, block_parts};
            double time = finish_time(work, s, threads);
            best = time < best_time ? s : best;
            best_time = fmin(time, best_time);
        }
    }
    return best;
}

int64_t qcc_cache_bytes(void) {
    enum { USUAL = 512 << 10, LEAST = 128 << 10, MOST = 2 << 20 };
    long bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
    bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return bytes < LEAST ? USUAL : qcc_min(bytes, MOST);
}
