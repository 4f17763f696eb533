/* nms and multiclass_nms. The first phase suppresses within each class, the second picks each
 * image's best and writes them. */
#include "qcc/boxes.h"
#include "runtime/kernel.h"

enum { CLASSES_PER_TASK = 16 }; /* a cache line of scores */

typedef struct {
    float score;
    int32_t box;
} Candidate;

/* A class's boxes, best first. */
typedef struct {
    int32_t count, taken;
    Candidate kept[];
} Class;

typedef struct {
    QccBoxFormat format;
    float score_threshold, overlap_threshold, overlap_decay;
    int64_t images, boxes, classes, groups, background;
    int64_t candidates, per_class, per_image;
} Plan;

static int64_t limited(const QccCall *call, int64_t most, const char *limit) {
    return qcc_param_int(call, limit) ? qcc_min(most, qcc_param_int(call, limit)) : most;
}

static size_t class_bytes(const Plan *p) {
    return sizeof(Class) + (size_t)p->per_class * sizeof(Candidate);
}

static Class *class_at(const QccCall *call, int64_t image, int64_t label) {
    const Plan *p = call->plan;
    return (Class *)((char *)call->shared + (size_t)(image * p->classes + label) * class_bytes(p));
}

static QccStatus plan(QccCall *call) {
    int format = qcc_param_choice(call, "format", (const char *[]){QCC_BOX_FORMAT_NAMES, NULL});
    const int64_t *shape = call->in[1].shape;
    if (format < 0 || shape[0] * shape[1] > INT32_MAX)
        return qcc_call_fail(call, QCC_UNSUPPORTED,
                             "has too many boxes, or a format that needs a later runtime");
    Plan *p = call->plan;
    *p = (Plan){(QccBoxFormat)format,
                qcc_param_float(call, "score_threshold"),
                qcc_param_float(call, "overlap_threshold"),
                qcc_param_float(call, "overlap_decay"),
                shape[0],
                shape[1],
                shape[2],
                qcc_ceil_div(shape[2], CLASSES_PER_TASK),
                qcc_param_int(call, "has_background") ? qcc_param_int(call, "background") : -1};
    p->candidates = limited(call, p->boxes, "candidates_per_class");
    p->per_class = limited(call, limited(call, p->candidates, "per_class"), "per_image");
    p->per_image = limited(call, p->per_class * p->classes, "per_image");
    call->tasks[0] = p->images * p->groups;
    call->tasks[1] = 1;
    call->shared_bytes = (size_t)(p->images * p->classes) * class_bytes(p);
    call->scratch_bytes = (size_t)(CLASSES_PER_TASK * p->boxes) * sizeof(Candidate) +
                          (size_t)p->per_class * sizeof(QccBox);
    return QCC_OK;
}

static bool is_better(Candidate a, Candidate b) {
    return a.score > b.score || (a.score == b.score && a.box < b.box);
}

/* Puts `c` at `at` or below it, in a heap that has the best on top. */
static void sift(Candidate *heap, int64_t count, int64_t at, Candidate c) {
    for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], c))
            break;
        heap[at] = heap[child];
    }
    heap[at] = c;
}

static void suppress(const Plan *p, const float *boxes, Candidate *heap, int64_t count,
                     QccBox *kept, Class *out) {
    for (int64_t i = count / 2 - 1; i >= 0; i--)
        sift(heap, count, i, heap[i]);
    float threshold = p->overlap_threshold;
    *out = (Class){0};
    for (int64_t left = qcc_min(count, p->candidates); left && out->count < p->per_class; left--) {
        Candidate best = heap[0];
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
    int64_t image = task.index / p->groups, first = task.index % p->groups * CLASSES_PER_TASK;
    int64_t classes = qcc_min(CLASSES_PER_TASK, p->classes - first), counts[CLASSES_PER_TASK] = {0};
    Candidate *lists = task.scratch;
    float least = p->score_threshold;
    for (int32_t box = 0; box < p->boxes; box++) {
        const float *scores =
            (const float *)call->in[1].data + (image * p->boxes + box) * p->classes + first;
        for (int64_t c = 0; c < classes; c++)
            if (scores[c] > least)
                lists[c * p->boxes + counts[c]++] = (Candidate){scores[c], box};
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

static void add_row(QccCall *call, int64_t image, int64_t label, Candidate c) {
    int64_t row = call->count++, box = image * call->in[0].shape[1] + c.box;
    if (call->out_count == 1) {
        memcpy((int64_t *)call->out->data + 3 * row, (int64_t[]){image, label, c.box},
               3 * sizeof(int64_t));
        return;
    }
    float *values = (float *)call->out[0].data + 6 * row;
    values[0] = (float)label;
    values[1] = c.score;
    memcpy(values + 2, (const float *)call->in[0].data + 4 * box, 4 * sizeof(float));
    ((int32_t *)call->out[1].data)[row] = (int32_t)box;
}

static void write_rows(QccCall *call) {
    const Plan *p = call->plan;
    call->count = 0;
    for (int64_t image = 0; image < p->images; image++) {
        int64_t rows = take_best(call, image);
        if (call->out_count > 1)
            ((int32_t *)call->out[2].data)[image] = (int32_t)rows;
        for (int64_t label = 0; label < p->classes; label++)
            for (int32_t i = 0; i < class_at(call, image, label)->taken; i++)
                add_row(call, image, label, class_at(call, image, label)->kept[i]);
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
