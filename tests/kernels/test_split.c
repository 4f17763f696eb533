/* The partition of a layer among more threads than the test machine has. */
#include "runtime/cpu/layer/split.h"
#include "tests/support/test.h"

/* The work of the busiest thread, when each takes an equal share of the tasks in order. */
static int64_t busiest(const QccSplit *s, int threads) {
    int64_t most = 0, total = 0, tasks = s->row_parts * s->block_parts;
    for (int thread = 0; thread < threads; thread++) {
        QccSpan share = qcc_span(tasks, threads, thread);
        int64_t work = 0;
        for (int64_t task = share.begin; task < share.end; task++) {
            QccSpan rows = qcc_split_rows(s, task), blocks = qcc_split_blocks(s, task);
            assert_true(rows.end > rows.begin && blocks.end > blocks.begin);
            work += (rows.end - rows.begin) * (blocks.end - blocks.begin);
        }
        most = qcc_max(most, work);
        total += work;
    }
    assert_int_equal(total, s->rows * s->blocks);
    return most;
}

/* Pixels, inputs summed and outputs of layers from the first to the last stage of a ResNet. */
TEST(layers_split_evenly_for_4_to_64_threads) {
    static const int64_t layers[][3] = {{12544, 147, 64}, {3136, 64, 256},  {3136, 256, 64},
                                        {784, 512, 128},  {196, 2304, 256}, {196, 256, 1024},
                                        {49, 4608, 512},  {49, 512, 2048}};
    (void)t;
    for (int i = 0; i < COUNT(layers); i++)
        for (int threads = 4; threads <= 64; threads++) {
            double depth = (double)layers[i][1];
            QccWork work = {layers[i][0],  layers[i][2] / 64, 400,
                            depth / 2 + 8, depth / 12,        depth * 64 / 6};
            QccSplit s = qcc_split(&work, threads);
            double fair = (double)(work.rows * work.blocks) / threads;
            /* A count with few factors leaves some threads idle rather than fetch all weights on
             * each. */
            double slack = threads & (threads - 1) ? 1.5 : 1.1;
            /* Rows cannot be cut, so a thread may get one more than its share in each block. */
            if ((double)busiest(&s, threads) >
                slack * fair + (double)qcc_ceil_div(s.blocks, s.block_parts))
                fail_msg("layer %d on %d threads: %ld against %.1f", i, threads,
                         (long)busiest(&s, threads), fair);
        }
}

TEST_MAIN(CASE(layers_split_evenly_for_4_to_64_threads))
