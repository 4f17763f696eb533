#include "ir/graph.h"
#include "ir/ops/detection.h"

#include <stdlib.h>

static Dim limited(Arena *arena, Dim d, int64_t limit) {
    return limit ? dim_min(arena, d, dim_of(limit)) : d;
}

static bool infer(Infer *s) {
    const NmsAttrs *a = s->attrs;
    for (int i = 0; i < 2; i++)
        if (!infer_elem(s, i, ELEM_F32) || !infer_rank(s, i, 3))
            return false;
    if (!a->count || a->candidates_per_class < 0 || a->per_class < 0 || a->per_image < 0)
        return infer_error(s, "needs a name for its count, and limits that are not negative");
    const Dim *boxes = s->in[0]->dim, *scores = s->in[1]->dim;
    Dim per_class =
        limited(s->arena, limited(s->arena, boxes[1], a->candidates_per_class), a->per_class);
    Dim per_image = limited(s->arena, dim_mul(s->arena, per_class, scores[2]), a->per_image);
    Dim count = dim_count(s->arena, a->count, dim_mul(s->arena, per_image, boxes[0]));
    s->out[0] = (Type){ELEM_I64, 2, {count, dim_of(3)}};
    if (s->node->op == OP_MULTICLASS_NMS) {
        s->out[0] = (Type){ELEM_F32, 2, {count, dim_of(6)}};
        s->out[1] = (Type){ELEM_I32, 2, {count, dim_of(1)}};
        s->out[2] = (Type){ELEM_I32, 1, {boxes[0]}};
    }
    return infer_equal(s, boxes[2], dim_of(4), "the length of a box") &&
           infer_equal(s, scores[0], boxes[0], "the scores' batch size") &&
           infer_equal(s, scores[1], boxes[1], "the number of scored boxes");
}

typedef struct {
    float score;
    int64_t label, box;
} Detection;
typedef LIST(Detection) Detections;

static int by_score(const void *left, const void *right) {
    const Detection *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : (a->box > b->box) - (a->box < b->box);
}

static int by_label(const void *left, const void *right) {
    const Detection *a = left, *b = right;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : by_score(left, right);
}

static void keep_best(Detections *list, int64_t limit) {
    if (list->count)
        qsort(list->items, (size_t)list->count, sizeof(Detection), by_score);
    list->count = limit && limit < list->count ? (int)limit : list->count;
}

static const float *box_at(const Eval *e, int64_t image, int64_t box) {
    return (float *)e->in[0]->data + (image * e->in[0]->shape[1] + box) * 4;
}

static void suppress_class(const Eval *e, int64_t image, int64_t label, Detections *kept) {
    const NmsAttrs *a = e->attrs;
    const int64_t *shape = e->in[1]->shape;
    Detections candidates = {0};
    for (int64_t box = 0; box < shape[1]; box++) {
        float score = ((float *)e->in[1]->data)[(image * shape[1] + box) * shape[2] + label];
        if (score > a->score_threshold)
            LIST_PUSH(e->arena, &candidates, (Detection){score, label, box});
    }
    keep_best(&candidates, a->candidates_per_class);
    float threshold = a->overlap_threshold;
    for (int i = 0, first = kept->count;
         i < candidates.count && (!a->per_class || kept->count - first < a->per_class); i++) {
        QccBox box = qcc_box(a->format, box_at(e, image, candidates.items[i].box));
        bool keep = true;
        for (int j = first; j < kept->count; j++) {
            QccBox other = qcc_box(a->format, box_at(e, image, kept->items[j].box));
            keep = keep && !(qcc_box_overlap(a->format, &box, &other) > threshold);
        }
        if (keep) {
            LIST_PUSH(e->arena, kept, candidates.items[i]);
            threshold = qcc_box_next_threshold(threshold, a->overlap_decay);
        }
    }
}

static void add_row(Eval *e, int64_t image, Detection d) {
    int64_t row = e->count++;
    if (e->node->op == OP_NMS) {
        memcpy((int64_t *)e->out[0].data + 3 * row, (int64_t[]){image, d.label, d.box},
               3 * sizeof(int64_t));
        return;
    }
    const float *b = box_at(e, image, d.box),
                values[] = {(float)d.label, d.score, b[0], b[1], b[2], b[3]};
    memcpy((float *)e->out[0].data + 6 * row, values, sizeof values);
    tensor_set_int(&e->out[1], row, image * e->in[0]->shape[1] + d.box);
    ((int32_t *)e->out[2].data)[image]++;
}

static bool eval(Eval *e) {
    const NmsAttrs *a = e->attrs;
    for (int64_t image = 0; image < e->in[0]->shape[0]; image++) {
        Detections kept = {0};
        for (int64_t label = 0; label < e->in[1]->shape[2]; label++)
            if (!a->has_background || label != a->background)
                suppress_class(e, image, label, &kept);
        keep_best(&kept, a->per_image);
        if (kept.count)
            qsort(kept.items, (size_t)kept.count, sizeof(Detection), by_label);
        for (int i = 0; i < kept.count; i++)
            add_row(e, image, kept.items[i]);
    }
    return true;
}

static const char *const formats[] = {QCC_BOX_FORMAT_NAMES, NULL};
static const AttrDesc schema[] = {
    ATTR(NmsAttrs, count, ATTR_STRING),
    ATTR(NmsAttrs, format, ATTR_ENUM, .choices = formats),
    ATTR(NmsAttrs, score_threshold, ATTR_FLOAT),
    ATTR(NmsAttrs, overlap_threshold, ATTR_FLOAT),
    ATTR(NmsAttrs, overlap_decay, ATTR_FLOAT),
    ATTR(NmsAttrs, candidates_per_class, ATTR_INT),
    ATTR(NmsAttrs, per_class, ATTR_INT),
    ATTR(NmsAttrs, per_image, ATTR_INT),
    ATTR(NmsAttrs, has_background, ATTR_BOOL),
    ATTR(NmsAttrs, background, ATTR_INT),
    {0},
};

const OpDesc op_nms = {.name = "nms",
                       .inputs = 2,
                       .outputs = 1,
                       OP_ATTRS(NmsAttrs, schema),
                       .infer = infer,
                       .eval = eval};
const OpDesc op_multiclass_nms = {.name = "multiclass_nms",
                                  .inputs = 2,
                                  .outputs = 3,
                                  OP_ATTRS(NmsAttrs, schema),
                                  .infer = infer,
                                  .eval = eval};
