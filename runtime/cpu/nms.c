/* nms and multiclass_nms. The first phase suppresses within each class, the second picks each
 * image's best and writes them. */
#include "runtime/cpu/heap.h"
#include "runtime/ops/detection.h"

enum { CLASSES_PER_TASK = 16 }; /* a cache line of scores */

/* A class's boxes, best first. */
typedef struct {
    int32_t count, taken;
    QccCandidate kept[];
} Class;

typedef QccSuppression Plan;

static int64_t group_count(const Plan *p) {
    return qcc_ceil_div(p->classes, CLASSES_PER_TASK);
}

static size_t class_bytes(const Plan *p) {
    return sizeof(Class) + (size_t)p->per_class * sizeof(QccCandidate);
}

static Class *class_at(const QccCall *call, int64_t image, int64_t label) {
    const Plan *p = call->plan;
    return (Class *)((char *)call->shared + (size_t)(image * p->classes + label) * class_bytes(p));
}

static QccStatus plan(QccCall *call) {
    Plan *p = call->plan;
    QccStatus status = qcc_suppression_plan(call, p);
    if (status != QCC_OK)
        return status;
    call->tasks[0] = p->images * group_count(p);
    call->tasks[1] = 1;
    call->shared_bytes = (size_t)(p->images * p->classes) * class_bytes(p);
    call->scratch_bytes = (size_t)(CLASSES_PER_TASK * p->boxes) * sizeof(QccCandidate) +
                          (size_t)p->per_class * sizeof(QccBox);
    return QCC_OK;
}

QCC_DEFINE_SIFT(QccCandidate, qcc_is_better)

static void suppress(const Plan *p, const float *boxes, QccCandidate *heap, int64_t count,
                     QccBox *kept, Class *out) {
    for (int64_t i = count / 2 - 1; i >= 0; i--)
        sift(heap, count, i, heap[i]);
    float threshold = p->overlap_threshold;
    *out = (Class){0};
    for (int64_t left = qcc_min(count, p->candidates); left && out->count < p->per_class; left--) {
        QccCandidate best = heap[0];
        count--;
        sift(heap, count, 0, heap[count]);
        QccBox box = qcc_box(p->format, boxes + 4 * (int64_t)best.box);
        int32_t j = 0;
        while (j < out->count && !(qcc_box_overlap(p->format, &box, &kept[j]) > threshold))
            j++;
        if (j == out->count) {
            kept[j] = box;
            out->kept[out->count++] = best;
            threshold = qcc_box_next_threshold(threshold, p->overlap_decay);
        }
    }
}

static void suppress_group(const QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    int64_t image = task.index / group_count(p),
            first = task.index % group_count(p) * CLASSES_PER_TASK;
    int64_t classes = qcc_min(CLASSES_PER_TASK, p->classes - first), counts[CLASSES_PER_TASK] = {0};
    QccCandidate *lists = task.scratch;
    float least = p->score_threshold;
    for (int32_t box = 0; box < p->boxes; box++) {
        const float *scores =
            (const float *)call->in[1].data + (image * p->boxes + box) * p->classes + first;
        for (int64_t c = 0; c < classes; c++)
            if (scores[c] > least)
                lists[c * p->boxes + counts[c]++] = (QccCandidate){scores[c], box};
    }
    for (int64_t c = 0; c < classes; c++)
        suppress(p, (const float *)call->in[0].data + image * p->boxes * 4, lists + c * p->boxes,
                 first + c == p->background ? 0 : counts[c],
                 (QccBox *)(lists + CLASSES_PER_TASK * p->boxes), class_at(call, image, first + c));
}

/* Sets how many each class gives, and returns their sum. */
static int64_t take_best(const QccCall *call, int64_t image) {
    const Plan *p = call->plan;
    int64_t total = 0;
    for (int64_t label = 0; label < p->classes; label++)
        total += class_at(call, image, label)->count;
    for (int64_t label = 0; total <= p->per_image && label < p->classes; label++)
        class_at(call, image, label)->taken = class_at(call, image, label)->count;
    for (int64_t row = 0; total > p->per_image && row < p->per_image; row++) {
        Class *best = class_at(call, image, 0);
        for (int64_t label = 1; label < p->classes; label++) {
            Class *c = class_at(call, image, label);
            if (c->taken < c->count && (best->taken == best->count ||
                                        c->kept[c->taken].score > best->kept[best->taken].score))
                best = c;
        }
        best->taken++;
    }
    return qcc_min(total, p->per_image);
}

static void write_rows(QccCall *call) {
    const Plan *p = call->plan;
    QccBoxRows rows = qcc_box_rows(call);
    call->count = 0;
    for (int64_t image = 0; image < p->images; image++) {
        int64_t count = take_best(call, image);
        if (rows.counts)
            rows.counts[image] = (int32_t)count;
        for (int64_t label = 0; label < p->classes; label++)
            for (int32_t i = 0; i < class_at(call, image, label)->taken; i++)
                qcc_write_box(&rows, call->count++, image, label,
                              class_at(call, image, label)->kept[i]);
    }
}

static void run(QccCall *call, QccTask task) {
    if (task.phase == 0)
        suppress_group(call, task);
    else
        write_rows(call);
}

const QccKernel qcc_kernel_nms = {"nms", sizeof(Plan), .plan = plan, .run = run};
const QccKernel qcc_kernel_multiclass_nms = {"multiclass_nms", sizeof(Plan), .plan = plan,
                                             .run = run};
