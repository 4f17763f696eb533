/* Counts the runtime's allocations, and makes them fail, by standing in for the C library's. */
#include "codegen/schedule.h"
#include "runtime/model.h"
#include "tests/support/sample_graph.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int allocations;
static int failing = -1; /* the number of the one that fails */

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
#define CAN_INTERPOSE true

static bool may_allocate(void) {
    if (allocations++ != failing)
        return true;
    errno = ENOMEM;
    return false;
}

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size) {
    return may_allocate() ? __libc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size) {
    return may_allocate() ? __libc_calloc(count, size) : NULL;
}

void *realloc(void *memory, size_t size) {
    return may_allocate() ? __libc_realloc(memory, size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size) {
    return may_allocate() ? __libc_memalign(alignment, size) : NULL;
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    return may_allocate()
               ? (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset)
               : MAP_FAILED;
}
#else
#define CAN_INTERPOSE false
#endif

enum { SIDE = 400 };

typedef struct {
    const Schedule *schedule;
    QccModel *model;
    QccInstance *instance;
    QccTensor in, out[SAMPLE_OUTPUTS];
    QccError error;
} Job;

static Job make_job(Fixture *t) {
    if (!CAN_INTERPOSE)
        skip();
    sample_graph(t, 2);
    Job job = {.schedule = schedule_graph(t->arena, t->g, NULL, &t->diag),
               .in = {random_tensor(t, ELEM_F32, INTS(SIDE, SIDE, 2)).data, 4, {1, SIDE, SIDE, 2}}};
    assert_ok(t, job.schedule);
    for (int i = 0; i < SAMPLE_OUTPUTS; i++) {
        job.out[i].capacity = (size_t)SIDE * SIDE * 6;
        job.out[i].data = NEW_ARRAY(t->arena, int64_t, job.out[i].capacity);
    }
    return job;
}

static QccStatus run(Job *job) {
    return qcc_run(job->instance, &job->in, job->out, &job->error);
}

static QccStatus start(Job *job, int threads) {
    const Schedule *s = job->schedule;
    QccWeights weights = {.pieces = s->pieces.items, .piece_count = s->pieces.count};
    QccStatus status = qcc_model_create(&s->program, &weights, "", "own", &job->model, &job->error);
    if (status == QCC_OK)
        status = qcc_instance_create(job->model, threads, &job->instance, &job->error);
    return status == QCC_OK ? run(job) : status;
}

static void stop(Job *job) {
    qcc_instance_free(job->instance);
    qcc_model_free(job->model);
    job->instance = NULL;
    job->model = NULL;
}

TEST(a_steady_run_does_not_allocate) {
    Job job = make_job(t);
    void *zeros = NEW_ARRAY(t->arena, float, SIDE *SIDE * 2), *noise = job.in.data;
    for (int threads = 1; threads <= 2; threads++) {
        allocations = 0;
        assert_int_equal(start(&job, threads), QCC_OK);
        assert_true(allocations > 0);
        allocations = 0;
        for (int i = 0; i < 4; i++) {
            job.in.data = i % 2 ? zeros : noise;
            assert_int_equal(run(&job), QCC_OK);
        }
        assert_int_equal(allocations, 0);
        stop(&job);
    }
}

TEST(each_failed_allocation_is_a_status) {
    Job job = make_job(t);
    allocations = 0;
    assert_int_equal(start(&job, 1), QCC_OK);
    stop(&job);
    int count = allocations;
    assert_true(count >= 5);
    for (int i = 0; i < count; i++) {
        allocations = 0;
        failing = i;
        QccStatus status = start(&job, 1);
        failing = -1;
        assert_int_equal(status, QCC_NO_MEMORY);
        assert_non_null(strstr(job.error.message, "out of memory"));
        assert_true(!job.instance || run(&job) == QCC_OK);
        stop(&job);
    }
}

TEST_MAIN(CASE(a_steady_run_does_not_allocate), CASE(each_failed_allocation_is_a_status))
