#include "runtime/host.h"
#include "runtime/team.h"
#include "tests/support/folder.h"

#include <limits.h>
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { PHASES = 400, MOST_TASKS = 37, MOST_THREADS = 7 };

/* Each task adds to its own cell, so a task that is lost, repeated or late leaves a wrong sum. */
typedef struct {
    QccCall call;
    int phase, tasks, faults;
    int cells[MOST_TASKS];
    atomic_int busy[MOST_THREADS], shared_scratch;
} Tally;

static void add_to_cell(QccCall *call, QccTask task) {
    Tally *tally = (Tally *)call;
    atomic_int *busy = task.scratch;
    if (atomic_exchange(busy, 1))
        tally->shared_scratch++;
    if ((task.phase + task.index) % 11 == 0)
        sched_yield();
    tally->cells[task.index] += task.phase;
    atomic_store(busy, 0);
}

static bool check_and_go_on(void *context, QccPhase *phase) {
    Tally *tally = context;
    for (int i = 0; i < MOST_TASKS; i++)
        tally->faults += tally->cells[i] != (i < tally->tasks ? tally->phase : 0);
    memset(tally->cells, 0, sizeof tally->cells);
    tally->tasks = 1 + ++tally->phase * 7 % MOST_TASKS;
    static const QccKernel kernel = {.run = add_to_cell};
    *phase = (QccPhase){{&kernel, &tally->call, tally->phase, tally->phase % 3 == 0, tally->tasks},
                        .scratch = (char *)tally->busy,
                        .scratch_stride = sizeof(atomic_int)};
    return tally->phase <= PHASES;
}

static int count_faults(QccTeam *team) {
    Tally tally = {0};
    qcc_team_run(team, check_and_go_on, &tally);
    return tally.faults + tally.shared_scratch + (tally.phase != PHASES + 1);
}

TEST(each_task_runs_once_and_in_its_phase) {
    (void)t;
    assert_int_equal(count_faults(NULL), 0);
    QccPool pool = {0};
    for (int threads = 2; threads <= MOST_THREADS; threads++) {
        QccTeam *team = qcc_team_create(&pool, threads, threads % 2);
        assert_int_equal(count_faults(team), 0);
        assert_int_equal(count_faults(team), 0);
    }
    qcc_pool_free(&pool);
}

typedef struct {
    QccCall call;
    int phase;
    int64_t started[6], foreseen[6], count;
} Trail;

/* Tells the tasks of both phases apart. */
static QccAhead label(const QccCall *call, int64_t index) {
    return (QccAhead){.bytes = 100 * call->count + index};
}

static void leave_trail(QccCall *call, QccTask task) {
    Trail *trail = (Trail *)call;
    trail->started[trail->count] = label(call, task.index).bytes;
    trail->foreseen[trail->count++] = task.ahead.bytes;
}

static bool there_and_back(void *context, QccPhase *phase) {
    static const QccKernel kernel = {.run = leave_trail, .starts_on = label};
    static QccCall second = {.count = 2};
    Trail *trail = context;
    trail->call.count = ++trail->phase;
    *phase = (QccPhase){{&kernel, &trail->call, 0, trail->phase == 2, 3}, .scratch = context};
    if (trail->phase == 1)
        phase->later = (QccTasks){&kernel, &second, 0, true, 3};
    return trail->phase <= 2;
}

TEST(a_task_is_told_what_the_next_starts_on) {
    (void)t;
    Trail trail = {0};
    qcc_team_run(NULL, there_and_back, &trail);
    const int64_t order[] = {100, 101, 102, 202, 201, 200, 0};
    assert_int_equal(trail.count, 6);
    assert_memory_equal(trail.started, order, 6 * sizeof *order);
    assert_memory_equal(trail.foreseen, order + 1, 6 * sizeof *order);
}

TEST(fewer_threads_than_asked_do_all_the_work) {
    (void)t;
    QccPool pool = {0};
    QccTeam *teams[] = {qcc_team_create(&pool, 4, true), qcc_team_create(&pool, 4, true)};
    int faults = 0, host_threads = omp_get_max_threads();
    omp_set_max_active_levels(1);
#pragma omp parallel for num_threads(2) reduction(+ : faults)
    for (int i = 0; i < 2; i++)
        faults += count_faults(teams[i]);
    assert_int_equal(faults, 0);
    assert_int_equal(omp_get_max_threads(), host_threads);
    qcc_pool_free(&pool);
}

TEST(the_tightest_quota_above_the_process_counts) {
    const char *root = temporary_folder(t), *membership = path_join(t->arena, root, "self");
    assert_int_equal(qcc_cgroup_cpus(membership, root), INT_MAX);
    put_text(t, root, "self", "0::/pod/job\n");
    put_text(t, root, "pod/job/cpu.max", "max 100000\n");
    assert_int_equal(qcc_cgroup_cpus(membership, root), INT_MAX);
    put_text(t, root, "pod/cpu.max", "350000 100000\n");
    assert_int_equal(qcc_cgroup_cpus(membership, root), 3);
    put_text(t, root, "cpu.max", "20000 100000\n");
    assert_int_equal(qcc_cgroup_cpus(membership, root), 1);

    put_text(t, root, "self", "5:cpuset:/small\n4:cpuacct,cpu:/docker/1\n");
    put_text(t, root, "cpu/small/cpu.cfs_quota_us", "50000\n");
    put_text(t, root, "cpu/small/cpu.cfs_period_us", "50000\n");
    put_text(t, root, "cpu/cpu.cfs_quota_us", "-1\n");
    put_text(t, root, "cpu/cpu.cfs_period_us", "50000\n");
    assert_int_equal(qcc_cgroup_cpus(membership, root), INT_MAX);
    put_text(t, root, "cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(qcc_cgroup_cpus(membership, root), 4);
}

TEST(the_environment_caps_the_instruction_set) {
    (void)t;
    QccIsa isa;
    QccProvider provider;
    QccError error;
    for (QccIsa cap = QCC_ISA_PORTABLE; cap <= QCC_ISA_AVX512_VNNI; cap++) {
        setenv("QCC_ISA", qcc_isa_name(cap), 1);
        assert_int_equal(qcc_host_isa(NULL, &isa, NULL), QCC_OK);
        assert_true(isa <= cap);
    }
    setenv("QCC_ISA", "avx512", 1);
    assert_int_equal(qcc_host_isa(NULL, &isa, &error), QCC_BAD_ARGUMENT);
    assert_non_null(strstr(error.message, "QCC_ISA is 'avx512'"));
    unsetenv("QCC_ISA");
    assert_int_equal(qcc_host_provider("mkl", &provider, &error), QCC_BAD_ARGUMENT);
    assert_non_null(strstr(error.message, "own, onednn or cublas"));
}

TEST_MAIN(CASE(each_task_runs_once_and_in_its_phase), CASE(a_task_is_told_what_the_next_starts_on),
          CASE(fewer_threads_than_asked_do_all_the_work),
          CASE(the_tightest_quota_above_the_process_counts),
          CASE(the_environment_caps_the_instruction_set))
