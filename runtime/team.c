/* Each thread takes tasks from its own share of a phase, then from the others' shares. Whoever
 * finishes the last task posts the next phase, so only a thread that holds a task is waited for. */
#include "runtime/team.h"

#include <omp.h>
#include <sched.h>
#include <stdatomic.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* A phase's serial number in the high half, and a number of tasks in the low. */
typedef uint64_t Ticket;
#define FINISHED UINT64_MAX

/* Two cache lines, since prefetchers fetch them in pairs. */
typedef struct {
    _Atomic uint64_t value;
    char padding[2 * QCC_ALIGNMENT - sizeof(uint64_t)];
} Counter;

struct QccTeam {
    int threads, spins;
    QccNextPhase *next;
    void *context;

    _Alignas(QCC_ALIGNMENT) _Atomic Ticket posted;
    QccPhase phase; /* may be read only while holding one of its tasks */
    char padding[QCC_ALIGNMENT];

    _Alignas(QCC_ALIGNMENT) Counter unfinished;
    /* For each share, a ticket with the number of tasks taken. One from an earlier phase means
     * none, so nothing has to be reset between phases. */
    Counter cursors[];
};

static uint64_t serial_of(Ticket ticket) {
    return ticket >> 32;
}

static int64_t tasks_of(Ticket ticket) {
    return (int64_t)(ticket & UINT32_MAX);
}

static Ticket make_ticket(uint64_t serial, int64_t tasks) {
    return serial << 32 | (uint64_t)tasks;
}

/* The host's rounding and flush-to-zero modes must not change the results. */
#ifdef __SSE2__
enum { DEFAULT_FLOAT_MODE = 0x1f80 };

static unsigned swap_float_mode(unsigned mode) {
    unsigned old = _mm_getcsr();
    _mm_setcsr(mode);
    return old;
}

static void relax(void) {
    _mm_pause();
}
#elif defined(__aarch64__)
enum { DEFAULT_FLOAT_MODE };

static unsigned swap_float_mode(unsigned mode) {
    uint64_t old;
    __asm__ volatile("mrs %0, fpcr\n\tmsr fpcr, %1" : "=&r"(old) : "r"((uint64_t)mode) : "memory");
    return (unsigned)old;
}

static void relax(void) {
    __asm__ volatile("isb"); /* `yield` takes no time on most cores */
}
#else
enum { DEFAULT_FLOAT_MODE };

static unsigned swap_float_mode(unsigned mode) {
    return mode;
}

static void relax(void) {
    atomic_signal_fence(memory_order_seq_cst);
}
#endif

QccTeam *qcc_team_create(QccPool *pool, int threads, bool crowded) {
    enum { SPINS_BEFORE_YIELDING = 2000 };
    QccTeam *team = qcc_pool_alloc(pool, sizeof *team + (size_t)threads * sizeof(Counter));
    if (team) {
        team->threads = threads;
        team->spins = crowded ? 0 : SPINS_BEFORE_YIELDING;
    }
    return team;
}

typedef struct {
    int thread, threads;
} Member;

static int64_t task_in_turn(const QccTasks *tasks, QccSpan share, int64_t turn) {
    return tasks->backwards ? share.end - 1 - turn : share.begin + turn;
}

static QccAhead starts_on(const QccTasks *tasks, QccSpan share, int64_t turn) {
    if (!tasks->kernel || !tasks->kernel->starts_on || tasks->phase ||
        share.begin + turn >= share.end)
        return (QccAhead){0};
    return tasks->kernel->starts_on(tasks->call, task_in_turn(tasks, share, turn));
}

static void run_task(const QccPhase *phase, QccSpan share, int64_t turn, Member me) {
    const QccTasks *now = &phase->now, *later = &phase->later;
    QccTask task = {now->phase, task_in_turn(now, share, turn),
                    phase->scratch + (size_t)me.thread * phase->scratch_stride};
    task.ahead = share.begin + turn + 1 < share.end
                     ? starts_on(now, share, turn + 1)
                     : starts_on(later, qcc_span(later->tasks, me.threads, me.thread), 0);
    now->kernel->run(now->call, task);
}

/* Phases of one task are run on the spot: handing them over would only add delay. */
static void post_next(QccTeam *team, uint64_t serial, Member me) {
    QccPhase phase;
    while (team->next(team->context, &phase)) {
        if (phase.now.tasks > 1) {
            atomic_store_explicit(&team->unfinished.value, (uint64_t)phase.now.tasks,
                                  memory_order_relaxed);
            team->phase = phase;
            atomic_store_explicit(&team->posted, make_ticket(serial, phase.now.tasks),
                                  memory_order_release);
            return;
        }
        run_task(&phase, (QccSpan){0, 1}, 0, me);
    }
    atomic_store_explicit(&team->posted, FINISHED, memory_order_release);
}

/* A turn in the share, or -1. A thread that slept through the phase finds every share used up. */
static int64_t take_turn(Counter *cursor, uint64_t serial, QccSpan share) {
    Ticket seen = atomic_load_explicit(&cursor->value, memory_order_relaxed);
    for (;;) {
        int64_t taken = serial_of(seen) == serial ? tasks_of(seen) : 0;
        if (serial_of(seen) > serial || share.begin + taken >= share.end)
            return -1;
        if (atomic_compare_exchange_weak_explicit(&cursor->value, &seen,
                                                  make_ticket(serial, taken + 1),
                                                  memory_order_relaxed, memory_order_relaxed))
            return taken;
    }
}

/* True if this finished the phase. */
static bool drain_share(QccTeam *team, Ticket posted, int owner, Member me) {
    QccSpan share = qcc_span(tasks_of(posted), me.threads, owner);
    uint64_t done = 0;
    for (int64_t turn; share.begin < share.end &&
                       (turn = take_turn(&team->cursors[owner], serial_of(posted), share)) >= 0;
         done++)
        run_task(&team->phase, share, turn, me);
    return done &&
           atomic_fetch_sub_explicit(&team->unfinished.value, done, memory_order_acq_rel) == done;
}

static Ticket wait_for_other(QccTeam *team, Ticket last) {
    Ticket posted;
    for (int spins = team->spins;
         (posted = atomic_load_explicit(&team->posted, memory_order_acquire)) == last;) {
        if (spins > 0) {
            spins--;
            relax();
        } else {
            sched_yield();
        }
    }
    return posted;
}

static void work(QccTeam *team, Member me) {
    unsigned mode = swap_float_mode(DEFAULT_FLOAT_MODE);
    if (me.thread == 0)
        post_next(team, 1, me);
    for (Ticket posted = 0; (posted = wait_for_other(team, posted)) != FINISHED;)
        for (int i = 0; i < me.threads; i++) {
            if (drain_share(team, posted, (me.thread + i) % me.threads, me))
                post_next(team, serial_of(posted) + 1, me);
            if (atomic_load_explicit(&team->posted, memory_order_relaxed) != posted)
                break;
        }
    swap_float_mode(mode);
}

static void work_alone(QccNextPhase *next, void *context) {
    unsigned mode = swap_float_mode(DEFAULT_FLOAT_MODE);
    for (QccPhase phase; next(context, &phase);)
        for (int64_t turn = 0; turn < phase.now.tasks; turn++)
            run_task(&phase, (QccSpan){0, phase.now.tasks}, turn, (Member){0, 1});
    swap_float_mode(mode);
}

void qcc_team_run(QccTeam *team, QccNextPhase *next, void *context) {
    if (!team) {
        work_alone(next, context);
        return;
    }
    team->next = next;
    team->context = context;
    atomic_store_explicit(&team->posted, 0, memory_order_relaxed);
    for (int i = 0; i < team->threads; i++)
        atomic_store_explicit(&team->cursors[i].value, 0, memory_order_relaxed);
#pragma omp parallel num_threads(team->threads)
    work(team, (Member){omp_get_thread_num(), omp_get_num_threads()});
}
