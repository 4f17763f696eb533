/* Serves some frames once for each allocation that this takes, with that one failing. Prints the
 * steps' kernels and algorithms, and then the number of allocations. */
#include "allocator.h"
#include "job.h"

#include <string.h>

static Job job;
static int refusals;

static bool is_refused(QccStatus status) {
    if (status == QCC_OK)
        return false;
    REQUIRE(&job, status == QCC_NO_MEMORY && strstr(job.error.message, "memory"));
    REQUIRE(&job, ++refusals == 1);
    job.error = (QccError){0};
    return true;
}

#define UNTIL_DONE(call)                                                                           \
    while (is_refused(call)) {                                                                     \
    }

static uint64_t serve(bool prints) {
    /* The second needs an arena large enough to be mapped. */
    static const Frames frames[] = {{1, 7, 9}, {3, 65, 51}};
    QccModel *model;
    uint64_t digest = 0;
    UNTIL_DONE(qcc_library_load(&model, &job.error));
    UNTIL_DONE(qcc_instance_create(model, 2, &job.instance, &job.error));
    for (int i = 0; i < 2; i++) {
        UNTIL_DONE(job_fit(&job, frames[i]));
        if (i == 0)
            UNTIL_DONE(qcc_prepare(job.instance, &job.in, job.out, &job.error));
        UNTIL_DONE(job_run(&job));
        digest += job_digest(&job);
    }
    for (int i = 0; prints && i < qcc_profile_count(job.instance); i++) {
        QccStepProfile step = qcc_profile_step(job.instance, i);
        printf("%s%s%s\n", step.kernel, *step.algorithm ? " " : "", step.algorithm);
    }
    qcc_instance_free(job.instance);
    qcc_model_free(model);
    return digest;
}

int main(void) {
    /* glibc keeps some memory for each thread that has used the heap, which either may come to. */
#pragma omp parallel num_threads(2)
    {
        void *volatile memory = malloc(1);
        free(memory);
    }
    uint64_t expected = serve(true);
    size_t live = allocator_live_bytes();
    for (long nth = 1;; nth++) {
        refusals = 0;
        allocator_fail(nth);
        REQUIRE(&job, serve(false) == expected);
        REQUIRE(&job, allocator_live_bytes() == live);
        if (allocator_is_waiting())
            return printf("%ld\n", nth - 1) < 0;
        REQUIRE(&job, refusals == 1);
    }
}
