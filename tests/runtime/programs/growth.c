/* Usage: growth RUNS THREADS. After one large batch, runs small ones of changing shapes. */
#include "allocator.h"
#include "job.h"

static Job job;

int main(int argc, char **argv) {
    QccModel *model;
    REQUIRE(&job, argc == 3 && !qcc_library_load(&model, &job.error));
    REQUIRE(&job, !qcc_instance_create(model, atoi(argv[2]), &job.instance, &job.error));
    REQUIRE(&job, !job_fit(&job, (Frames){MOST_BATCH, 64, 64}) && !job_run(&job));
    size_t live = allocator_live_bytes();
    for (int i = 0; i < atoi(argv[1]); i++) {
        REQUIRE(&job, !job_fit(&job, (Frames){1 + i % MOST_BATCH, 2 + i % 13, 2 + i % 29}));
        long allocations = allocator_count();
        REQUIRE(&job, !job_run(&job));
        REQUIRE(&job, allocator_count() == allocations);
        REQUIRE(&job, allocator_live_bytes() == live);
    }
    qcc_instance_free(job.instance);
    qcc_model_free(model);
    REQUIRE(&job, allocator_live_bytes() < live);
}
