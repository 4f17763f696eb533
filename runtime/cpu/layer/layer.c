/* The conv and linear kernels: what all their algorithms share. */
#include "runtime/cpu/layer/layer.h"

#include "runtime/cpu/layer/onednn.h"
#include "runtime/cpu/rows.h"

enum { MOST_FOLD = 8, FOLDED_CHANNELS = 640 };

static const QccLayerAlgorithm *const algorithms[] = {&qcc_layer_direct, &qcc_layer_depthwise,
                                                      &qcc_layer_winograd};

void qcc_layer_pad(const QccLayer *layer, int64_t channels, int element_bytes, void *to,
                   int64_t pixels) {
    size_t done = (size_t)(channels * element_bytes), bytes = done * (size_t)pixels;
    if (!layer->int8 || !pixels) {
        memset(to, 0, bytes);
        return;
    }
    if (element_bytes == 1)
        memcpy(to, layer->zero_point, done);
    else
        layer->products->widen(layer->zero_point, to, channels);
    qcc_repeat(to, (int64_t)done, (int64_t)bytes);
}

/* One block of columns, through a buffer of sums that stays in the first cache. */
static void compute_in_strips(const QccLayer *layer, const QccTarget *target, QccMultiply *m) {
    enum { MOST_TILES = 3, ENOUGH_STEPS = 96 };
    _Alignas(QCC_ALIGNMENT) int32_t sums[(MOST_TILES + 1) * QCC_TILE_ROWS * QCC_MAX_BLOCK];
    int64_t strip =
        QCC_TILE_ROWS * qcc_min(qcc_ceil_div(ENOUGH_STEPS, m->segments * m->steps), MOST_TILES);
    QccMultiply part = *m;
    part.sums = sums;
    part.sums_pitch = layer->products->block;
    for (int64_t done = 0; done < m->row_count; done += part.row_count) {
        int64_t left = m->row_count - done;
        part.row_count = left < strip + QCC_TILE_ROWS - 1 ? left : strip;
        part.rows = m->rows + done;
        layer->products->multiply(&part);
        layer->epilogues->finish(target, sums, part.row_count, m->first_row + done, m->channel,
                                 m->columns);
    }
}

void qcc_layer_compute(const QccLayer *layer, const QccTarget *target, QccMultiply *m) {
    m->target = layer->epilogue.bounded ? target : NULL;
    if (m->target)
        layer->products->multiply(m);
    else
        compute_in_strips(layer, target, m);
}

/* For a table of 4-byte entries. */
static void repeat_table(const QccLayer *layer, const QccLayerShape *s, void *table) {
    qcc_repeat(table, s->outputs * 4, s->outputs * 4 * layer->most_fold);
}

static QccStatus fold_zero_points(QccCall *call, QccLayer *layer, const QccLayerShape *s) {
    const QccView *x = &call->in[QCC_LAYER_INPUT], *w = &call->in[QCC_LAYER_WEIGHT];
    layer->zero_point = qcc_call_alloc(call, (size_t)s->inputs + QCC_MAX_BLOCK);
    layer->initial = qcc_call_alloc(call, (size_t)(s->outputs * layer->most_fold + QCC_MAX_BLOCK) *
                                              sizeof(int32_t));
    if (!layer->zero_point || !layer->initial)
        return QCC_NO_MEMORY;
    for (int64_t c = 0; c < s->inputs; c++)
        layer->zero_point[c] = x->zero_point[c % x->scale_count];
    QccStatus status =
        qcc_layer_initial_sums(call, s, layer->zero_point, layer->products->u8_offset,
                               layer->initial, &layer->greatest_sum);
    for (int64_t o = 0; o < s->outputs; o++)
        layer->epilogue.scale[o] = w->scale[o % w->scale_count];
    repeat_table(layer, s, layer->initial);
    repeat_table(layer, s, layer->epilogue.scale);
    return status;
}

static QccStatus pack_epilogue(QccCall *call, QccLayer *layer, const QccLayerShape *shape) {
    QccActivation act;
    if (qcc_layer_activation(call, &act) != QCC_OK)
        return QCC_UNSUPPORTED;
    QccEpilogue *e = &layer->epilogue;
    *e = (QccEpilogue){.float_sums = !layer->int8,
                       .act = act,
                       .alpha = qcc_param_float(call, "alpha"),
                       .beta = qcc_param_float(call, "beta")};
    int64_t channels = shape->outputs * layer->most_fold;
    if (!qcc_epilogue_init(e, call, channels, &call->out[0], &call->in[QCC_LAYER_RESIDUAL]))
        return QCC_NO_MEMORY;
    e->residual_last = e->residual && qcc_param_int(call, "residual_last");
    const QccView *bias = &call->in[QCC_LAYER_BIAS];
    if (bias->present && bias->constant)
        memcpy(e->bias, bias->data, (size_t)shape->outputs * sizeof(float));
    repeat_table(layer, shape, e->bias);
    QccStatus status = layer->int8 ? fold_zero_points(call, layer, shape) : QCC_OK;
    if (status == QCC_OK && layer->int8 && (!bias->present || bias->constant))
        qcc_epilogue_bound(e, channels, layer->greatest_sum);
    return status;
}

static const QccLayerAlgorithm *cheapest(const QccLayer *layer, const QccLayerShape *shape) {
    const QccLayerAlgorithm *best = algorithms[0];
    for (size_t i = 1; i < sizeof algorithms / sizeof algorithms[0]; i++)
        if (algorithms[i]->cost(layer, shape) < best->cost(layer, shape))
            best = algorithms[i];
    return best;
}

static bool varies(const QccView *v) {
    return v->present && !v->constant;
}

static bool has_fixed_parameters(const QccCall *call) {
    return !varies(&call->in[QCC_LAYER_WEIGHT]) && !varies(&call->in[QCC_LAYER_BIAS]);
}

static QccStatus pack(QccCall *call) {
    QccLayer *layer = call->packed = qcc_call_alloc(call, sizeof(QccLayer));
    if (!layer)
        return QCC_NO_MEMORY;
    layer->isa = call->isa;
    layer->products = QCC_SIMD_PICK(products, call->isa);
    layer->epilogues = QCC_SIMD_PICK(epilogues, call->isa);
    layer->int8 = call->in[QCC_LAYER_INPUT].scale_count > 0;
    layer->cell = layer->int8 ? layer->products->int8_cell : QCC_CELL_F32;
    QccLayerShape shape = qcc_layer_shape(call);
    layer->fold = 1;
    layer->most_fold = has_fixed_parameters(call) && shape.outputs % layer->products->block
                           ? (int)qcc_max(qcc_min(FOLDED_CHANNELS / shape.outputs, MOST_FOLD), 1)
                           : 1;
    QccStatus status = pack_epilogue(call, layer, &shape);
    if (status == QCC_OK && has_fixed_parameters(call))
        status = qcc_onednn_claim(call, layer, &shape);
    if (status != QCC_OK)
        return status;
    if (!layer->algorithm)
        layer->algorithm = cheapest(layer, &shape);
    if (layer->algorithm->choose_fold)
        layer->fold = layer->algorithm->choose_fold(layer, &shape);
    if (!has_fixed_parameters(call))
        return QCC_OK;
    call->consumed = 1U << QCC_LAYER_WEIGHT | 1U << QCC_LAYER_BIAS;
    if (layer->weights) /* the provider has packed them */
        return QCC_OK;
    layer->weights = qcc_call_alloc(call, layer->algorithm->packed_bytes(layer, &shape));
    if (!layer->weights)
        return QCC_NO_MEMORY;
    layer->algorithm->pack(layer, &shape, call->in[QCC_LAYER_WEIGHT].data);
    return QCC_OK;
}

static size_t bias_bytes(const QccLayerShape *shape) {
    return (size_t)(qcc_round_up(shape->outputs, QCC_MAX_BLOCK) + QCC_MAX_BLOCK) * sizeof(float);
}

static QccStatus plan_layer(QccCall *call) {
    QccLayerPlan *plan = call->plan;
    plan->layer = *(const QccLayer *)call->packed;
    plan->shape = qcc_layer_shape(call);
    const QccLayerAlgorithm *algorithm = plan->layer.algorithm;
    call->algorithm = plan->layer.int8 ? algorithm->int8_name : algorithm->float_name;
    call->macs = plan->shape.pixels * plan->shape.outputs * plan->shape.depth;
    QccStatus status = algorithm->plan(call, plan);
    if (!has_fixed_parameters(call)) {
        memmove(call->tasks + 1, call->tasks, sizeof call->tasks - sizeof call->tasks[0]);
        call->tasks[0] = 1;
        call->shared_bytes =
            bias_bytes(&plan->shape) + algorithm->packed_bytes(&plan->layer, &plan->shape);
    }
    return status;
}

/* The first phase, where the weight or the bias is computed by the model. */
static void pack_for_this_run(QccCall *call, QccLayerPlan *plan) {
    QccLayer *layer = &plan->layer;
    memset(call->shared, 0, call->shared_bytes);
    layer->epilogue.bias = call->shared;
    if (call->in[QCC_LAYER_BIAS].present)
        memcpy(call->shared, call->in[QCC_LAYER_BIAS].data,
               (size_t)plan->shape.outputs * sizeof(float));
    layer->weights = (char *)call->shared + bias_bytes(&plan->shape);
    layer->algorithm->pack(layer, &plan->shape, call->in[QCC_LAYER_WEIGHT].data);
}

static void run(QccCall *call, QccTask task) {
    QccLayerPlan *plan = call->plan;
    task.phase -= !has_fixed_parameters(call);
    if (task.phase < 0)
        pack_for_this_run(call, plan);
    else
        plan->layer.algorithm->run(call, plan, task);
}

static QccAhead starts_on(const QccCall *call, int64_t index) {
    const QccLayerPlan *plan = call->plan;
    const QccLayerAlgorithm *algorithm = plan->layer.algorithm;
    return algorithm->starts_on && has_fixed_parameters(call) ? algorithm->starts_on(plan, index)
                                                              : (QccAhead){0};
}

static void free_packed(void *packed) {
    QccLayer *layer = packed;
    if (layer->algorithm && layer->algorithm->free_weights)
        layer->algorithm->free_weights(layer->weights);
}

#define LAYER_KERNEL(op)                                                                           \
    const QccKernel qcc_kernel_##op = {.name = #op,                                                \
                                       .plan_size = sizeof(QccLayerPlan),                          \
                                       .pack = pack,                                               \
                                       .plan = plan_layer,                                         \
                                       .run = run,                                                 \
                                       .starts_on = starts_on,                                     \
                                       .free_packed = free_packed,                                 \
                                       .in_place = 1U << QCC_LAYER_RESIDUAL}

LAYER_KERNEL(conv);
LAYER_KERNEL(linear);
