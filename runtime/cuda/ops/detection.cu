/* yolo_box, nms and multiclass_nms. */
#include "runtime/cuda/ops/lanes.cuh"
#include "runtime/cuda/ops/merge.cuh"
#include "runtime/ops/detection.h"

static __global__ void decode_boxes(QCC_ARGUMENT QccYolo yolo, QccGroups groups) {
    QccLane lane = qcc_lane(groups);
    if (lane.item >= groups.items)
        return;
    unsigned anchors = (unsigned)yolo.anchor_count;
    QccYoloBox b = qcc_yolo_box(&yolo, lane.item / anchors, lane.item % anchors);
    if (lane.index < 2 && b.dropped)
        b.edges[lane.index] = b.edges[lane.index + 2] = 0;
    if (lane.index < 2 && !b.dropped)
        qcc_yolo_box_edges(&yolo, &b, (int)lane.index);
#pragma unroll 1
    for (unsigned c = lane.index; c < yolo.classes; c += lane.count)
        b.scores[c] = b.dropped ? 0 : qcc_sigmoid(b.values[5 + c]) * b.confidence;
}

static QccStatus pack_yolo_box(QccCall *call) {
    QccStatus status = qcc_yolo_pack(call);
    if (status != QCC_OK)
        return status;
    QccYolo *yolo = (QccYolo *)call->packed;
    yolo->anchors = (const float *)qcc_cuda_upload(call, yolo->anchors,
                                                   2 * (size_t)yolo->anchor_count * sizeof(float));
    return yolo->anchors ? QCC_OK : QCC_NO_MEMORY;
}

static void launch_yolo_box(QccCall *call) {
    QccYolo yolo = qcc_yolo(call);
    QccGroups groups = qcc_groups(qcc_view_product(call->out, 0, 2), qcc_max(yolo.classes, 2));
    qcc_launch(call, decode_boxes, qcc_grid(groups), yolo, groups);
}

QCC_CUDA_KERNEL(yolo_box, .pack = pack_yolo_box, .launch = launch_yolo_box);

/* What one class of one image keeps, of which its image takes the first few. */
struct BoxList {
    unsigned count, taken;
    int64_t first_row;
};

/* A block for each list suppresses; then each image's best are chosen, placed and written. */
struct Suppression : QccSuppression {
    QccBoxRows results;
    const float *scores;
    BoxList *lists;
    QccCandidate *kept; /* per_class for each list */
    unsigned *orders;   /* twice the boxes for each list */
};

enum { LIST_THREADS = 128 };

/* Leaves the numbers of the best boxes in `order`, and returns how many. */
QCC_DEVICE unsigned sort_candidates(const Suppression &s, const float *scores, unsigned *&order,
                                    unsigned *&spare) {
    QCC_SHARED(unsigned, count);
    if (!threadIdx.x)
        count = 0;
    __syncthreads();
    unsigned classes = (unsigned)s.classes;
    for (unsigned box = threadIdx.x; blockIdx.x % classes != s.background && box < s.boxes;
         box += LIST_THREADS)
        if (scores[box * classes] > s.score_threshold)
            order[atomicAdd(&count, 1U)] = box;
    __syncthreads();
    for (QccMergePass pass = {count, (unsigned)s.candidates, 1}; pass.width < pass.count;
         pass.width *= 2) {
        for (unsigned i = threadIdx.x, items = qcc_merge_items(pass); i < items; i += LIST_THREADS)
            qcc_merge_item(pass, i, order, spare, [&](unsigned a, unsigned b) {
                return qcc_is_better({scores[a * classes], (int32_t)a},
                                     {scores[b * classes], (int32_t)b});
            });
        qcc_swap(order, spare);
        __syncthreads();
    }
    return min(count, (unsigned)s.candidates);
}

/* The threshold may fall, so each candidate remembers its worst overlap with a box that is kept.
 * Every thread finds the next to keep for itself, and updates only candidates after that one. */
static __global__ void suppress_lists(QCC_ARGUMENT Suppression s) {
    int64_t image = blockIdx.x / (unsigned)s.classes;
    const float *boxes = s.results.boxes + image * s.boxes * 4;
    const float *scores = s.scores + image * s.boxes * s.classes + blockIdx.x % (unsigned)s.classes;
    unsigned *order = s.orders + blockIdx.x * s.boxes * 2, *worst = order + s.boxes;
    unsigned count = sort_candidates(s, scores, order, worst), kept = 0;
    float threshold = s.overlap_threshold;
    for (unsigned next = 0; next < count && kept < s.per_class; next++) {
        if (kept && qcc_bits_float(worst[next]) > threshold)
            continue;
        QccBox box = qcc_box(s.format, boxes + 4 * (size_t)order[next]);
        for (unsigned i = next + 1 + threadIdx.x; i < count; i += LIST_THREADS) {
            QccBox other = qcc_box(s.format, boxes + 4 * (size_t)order[i]);
            float overlap = qcc_box_overlap(s.format, &other, &box),
                  before = kept ? qcc_bits_float(worst[i]) : -INFINITY;
            worst[i] = qcc_float_bits(overlap > before ? overlap : before);
        }
        if (!threadIdx.x)
            s.kept[blockIdx.x * s.per_class + kept] = {scores[order[next] * s.classes],
                                                       (int32_t)order[next]};
        kept++;
        threshold = qcc_box_next_threshold(threshold, s.overlap_decay);
        __syncthreads();
    }
    if (!threadIdx.x)
        s.lists[blockIdx.x] = {kept, s.per_image < s.classes * s.per_class ? 0 : kept};
}

/* A box is taken if fewer than per_image come before it: by score, and then by class. */
static __global__ void choose_best(QCC_ARGUMENT Suppression s) {
    unsigned own = blockIdx.x, first = own - own % (unsigned)s.classes;
    for (unsigned i = threadIdx.x; i < s.lists[own].count; i += LIST_THREADS) {
        float score = s.kept[own * s.per_class + i].score;
        int64_t before = i;
#pragma unroll 1
        for (unsigned list = first; list < first + s.classes && before < s.per_image; list++) {
            const QccCandidate *other = s.kept + list * s.per_class;
            before += qcc_count_leading(list == own ? 0 : s.lists[list].count, [&](unsigned k) {
                return other[k].score > score || (other[k].score == score && list < own);
            });
        }
        if (before < s.per_image)
            atomicAdd(&s.lists[own].taken, 1U);
    }
}

static __global__ void place_lists(QCC_ARGUMENT Suppression s, QccCudaFindings *findings) {
    int64_t image = qcc_item(), row = 0, rows_before = 0;
    if (image >= s.images)
        return;
    for (int64_t list = 0; list < image * s.classes; list++)
        rows_before += s.lists[list].taken;
#pragma unroll 1
    for (BoxList *list = s.lists + image * s.classes; list < s.lists + (image + 1) * s.classes;
         list++) {
        list->first_row = rows_before + row;
        row += list->taken;
    }
    if (s.results.counts)
        s.results.counts[image] = (int32_t)row;
    if (image == s.images - 1)
        findings->count = rows_before + row;
}

static __global__ void write_lists(QCC_ARGUMENT Suppression s) {
    BoxList list = s.lists[blockIdx.x];
    unsigned classes = (unsigned)s.classes;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < list.taken; i += LIST_THREADS)
        qcc_write_box(&s.results, list.first_row + i, blockIdx.x / classes, blockIdx.x % classes,
                      s.kept[blockIdx.x * s.per_class + i]);
}

static QccStatus plan_suppression(QccCall *call) {
    QccSuppression *p = (QccSuppression *)call->plan;
    QccStatus status = qcc_suppression_plan(call, p);
    call->shared_bytes = (size_t)(p->images * p->classes) *
                         (sizeof(BoxList) + (size_t)p->per_class * sizeof(QccCandidate) +
                          2 * (size_t)p->boxes * sizeof(unsigned));
    return status;
}

static void launch_suppression(QccCall *call) {
    Suppression s = {*(const QccSuppression *)call->plan, qcc_box_rows(call),
                     (const float *)call->in[1].data, (BoxList *)call->shared};
    int64_t lists = s.images * s.classes;
    s.kept = (QccCandidate *)(s.lists + lists);
    s.orders = (unsigned *)(s.kept + lists * s.per_class);
    QccGrid grid = qcc_blocks(lists, LIST_THREADS);
    qcc_launch(call, suppress_lists, grid, s);
    if (s.per_image < s.classes * s.per_class)
        qcc_launch(call, choose_best, grid, s);
    qcc_launch(call, place_lists, qcc_grid(s.images), s, qcc_cuda_report(call).findings);
    qcc_launch(call, write_lists, grid, s);
}

QCC_CUDA_KERNEL(nms, .plan_size = sizeof(QccSuppression), .plan = plan_suppression,
                .launch = launch_suppression);
QCC_CUDA_KERNEL(multiclass_nms, .plan_size = sizeof(QccSuppression), .plan = plan_suppression,
                .launch = launch_suppression);
