/* arg_max, arg_min and top_k. */
#include "runtime/cpu/heap.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/reduction.h"

typedef QccRanking Plan;

static int64_t key_at(const QccView *x, const Plan *p, int64_t i) {
    return x->type == QCC_F32 ? qcc_real_key(p, ((const float *)x->data)[i])
                              : qcc_view_whole(x, i) ^ p->flip;
}

static QccStatus plan_ranking(QccCall *call, bool smallest) {
    Plan *p = call->plan;
    *p = qcc_ranking(call, smallest);
    call->tasks[0] = qcc_task_count(call, p->from.outer * p->from.inner, 8 * p->from.length);
    return QCC_OK;
}

static QccStatus plan_arg_max(QccCall *call) {
    return plan_ranking(call, false);
}

static QccStatus plan_arg_min(QccCall *call) {
    return plan_ranking(call, true);
}

static void run_arg(QccCall *call, QccTask task) {
    const Plan p = *(const Plan *)call->plan;
    QccSpan lines = qcc_task_span(call, task, p.from.outer * p.from.inner);
    for (int64_t i = lines.begin; i < lines.end; i++) {
        int64_t start = qcc_line_start(p.from, i), best = INT64_MIN, winner = 0;
        for (int64_t k = 0; k < p.from.length; k++) {
            int64_t key = key_at(call->in, &p, start + k * p.from.inner);
            winner = key > best || (key == best && p.last) ? k : winner;
            best = qcc_max(best, key);
        }
        ((int64_t *)call->out->data)[i] = winner;
    }
}

const QccKernel qcc_kernel_arg_max = {"arg_max", sizeof(Plan), .plan = plan_arg_max,
                                      .run = run_arg};
const QccKernel qcc_kernel_arg_min = {"arg_min", sizeof(Plan), .plan = plan_arg_min,
                                      .run = run_arg};

typedef struct {
    int64_t key, index;
} Candidate;

static QccStatus plan_top_k(QccCall *call) {
    call->scratch_bytes = (size_t)qcc_param_int(call, "k") * sizeof(Candidate);
    return plan_ranking(call, qcc_param_int(call, "smallest"));
}

static bool is_worse(Candidate a, Candidate b) {
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

QCC_DEFINE_SIFT(Candidate, is_worse)

static void rank_line(const QccCall *call, int64_t line, Candidate *heap) {
    const Plan *p = call->plan;
    int64_t from = qcc_line_start(p->from, line), to = qcc_line_start(p->to, line);
    int64_t k = p->to.length, step = p->from.inner;
    for (int64_t i = k - 1; i >= 0; i--)
        sift(heap, k, i, (Candidate){key_at(call->in, p, from + i * step), i});
    for (int64_t i = k; i < p->from.length; i++) {
        Candidate c = {key_at(call->in, p, from + i * step), i};
        if (is_worse(heap[0], c))
            sift(heap, k, 0, c);
    }
    for (int64_t i = k - 1; i >= 0; i--) {
        memcpy(qcc_view_at(call->out, to + i * step),
               qcc_view_at(call->in, from + heap[0].index * step), (size_t)qcc_view_size(call->in));
        ((int64_t *)call->out[1].data)[to + i * step] = heap[0].index;
        sift(heap, i, 0, heap[i]);
    }
}

static void run_top_k(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccSpan lines = qcc_task_span(call, task, p->from.outer * p->from.inner);
    for (int64_t i = lines.begin; i < lines.end; i++)
        rank_line(call, i, task.scratch);
}

const QccKernel qcc_kernel_top_k = {"top_k", sizeof(Plan), .plan = plan_top_k, .run = run_top_k};
