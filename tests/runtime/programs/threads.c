/* Eight threads make, run and free instances of one model, and some models of their own. With an
 * argument they write to the same outputs, which is a race. */
#include "job.h"

#include <pthread.h>

enum { USERS = 8, ROUNDS = 3, MOST_THREADS = 3, SHAPES = 4 };

static const Frames shapes[SHAPES] = {{1, 7, 9}, {2, 21, 18}, {1, 2, 2}, {3, 10, 5}};
static uint64_t expected[SHAPES];
static Job jobs[USERS];
static QccModel *shared_model;
static int races;

/* In place of libgomp, in which ThreadSanitizer cannot see a region begin or end. */
typedef struct {
    void (*region)(void *data);
    void *data;
    int thread, threads;
} Member;

static _Thread_local Member me;

static void *enter_region(void *member) {
    me = *(Member *)member;
    me.region(me.data);
    return NULL;
}

void GOMP_parallel(void (*region)(void *), void *data, unsigned threads, unsigned flags) {
    (void)flags;
    Member members[MOST_THREADS];
    pthread_t ids[MOST_THREADS];
    for (int i = (int)threads - 1; i >= 0; i--) {
        members[i] = (Member){region, data, i, (int)threads};
        if (i == 0)
            enter_region(members);
        else if (pthread_create(&ids[i], NULL, enter_region, &members[i]))
            abort();
    }
    for (unsigned i = 1; i < threads; i++)
        pthread_join(ids[i], NULL);
}

int omp_get_thread_num(void) {
    return me.thread;
}

int omp_get_num_threads(void) {
    return me.threads;
}

static uint64_t digest_of(Job *job, int shape) {
    REQUIRE(job, !job_fit(job, shapes[shape]));
    if (races)
        job->out[0].data = jobs->outputs[0];
    REQUIRE(job, !job_run(job));
    return job_digest(job);
}

static void *serve(void *context) {
    Job *job = context;
    for (int turn = (int)(job - jobs), end = turn + ROUNDS; turn < end; turn++) {
        QccModel *own = NULL;
        REQUIRE(job, turn % 4 || !qcc_library_load(&own, &job->error));
        REQUIRE(job, !qcc_instance_create(own ? own : shared_model, 1 + turn % MOST_THREADS,
                                          &job->instance, &job->error));
        qcc_profile_enable(job->instance, turn % 2);
        for (int i = 0; i < 3; i++) {
            int shape = (turn + i / 2) % SHAPES;
            REQUIRE(job, digest_of(job, shape) == expected[shape] || races);
        }
        qcc_instance_free(job->instance);
        qcc_model_free(own);
    }
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    races = argc > 1;
    /* From another model, so that the shared one has its first runs on all threads at once. */
    QccModel *model;
    REQUIRE(jobs, !qcc_library_load(&model, &jobs->error));
    REQUIRE(jobs, !qcc_instance_create(model, 1, &jobs->instance, &jobs->error));
    for (int i = 0; i < SHAPES; i++)
        expected[i] = digest_of(jobs, i);
    qcc_instance_free(jobs->instance);
    qcc_model_free(model);

    REQUIRE(jobs, !qcc_library_load(&shared_model, &jobs->error));
    pthread_t users[USERS];
    for (int i = 0; i < USERS; i++)
        REQUIRE(jobs, !pthread_create(&users[i], NULL, serve, &jobs[i]));
    for (int i = 0; i < USERS; i++)
        pthread_join(users[i], NULL);
    qcc_model_free(shared_model);
}
