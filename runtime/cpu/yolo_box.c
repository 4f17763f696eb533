#include "runtime/cpu/loops.h"
#include "runtime/cpu/walk.h"
#include "runtime/ops/detection.h"

static QccStatus plan(QccCall *call) {
    call->tasks[0] = qcc_task_count(call, qcc_view_product(call->in, 0, 3), 4 * call->in->shape[3]);
    return QCC_OK;
}

static void decode(QccIsa isa, const QccYolo *yolo, int64_t pixel, int64_t anchor) {
    QccYoloBox b = qcc_yolo_box(yolo, pixel, anchor);
    if (b.dropped) {
        qcc_fill(b.edges, 0, 4);
        qcc_fill(b.scores, 0, yolo->classes);
        return;
    }
    for (int k = 0; k < 2; k++)
        qcc_yolo_box_edges(yolo, &b, k);
    qcc_apply(isa, QCC_FN_SIGMOID, b.scores, b.values + 5, NULL, yolo->classes);
    for (int64_t c = 0; c < yolo->classes; c++)
        b.scores[c] *= b.confidence;
}

static void run(QccCall *call, QccTask task) {
    QccYolo yolo = qcc_yolo(call);
    QccSpan pixels = qcc_task_span(call, task, qcc_view_product(call->in, 0, 3));
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel++)
        for (int64_t anchor = 0; anchor < yolo.anchor_count; anchor++)
            decode(call->isa, &yolo, pixel, anchor);
}

const QccKernel qcc_kernel_yolo_box = {"yolo_box", .pack = qcc_yolo_pack, .plan = plan, .run = run};
