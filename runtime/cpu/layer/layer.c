/* The conv and linear kernels: what all their algorithms share. */
#include "runtime/cpu/layer/layer.h"

#include "runtime/cpu/layer/onednn.h"
#include "runtime/cpu/rows.h"

enum { MOST_FOLD = 8, FOLDED_CHANNELS = 640 };

static const QccLayerAlgorithm *const algorithms[] = {&qcc_layer_direct, &qcc_layer_depthwise,
                                                      &qcc_layer_winograd};

static QccLayerAxis read_axis(const QccCall *call, int axis) {
    int64_t strides[] = {1, 1}, dilations[] = {1, 1}, before[] = {0, 0};
    qcc_param_ints(call, "strides", strides, 2);
    qcc_param_ints(call, "dilations", dilations, 2);
    qcc_param_ints(call, "pad_before", before, 2);
    QccLayerAxis a = {.in = call->in[QCC_LAYER_INPUT].shape[1 + axis],
                      .out = call->out[0].shape[1 + axis],
                      .kernel = call->in[QCC_LAYER_WEIGHT].shape[1 + axis],
                      .stride = strides[axis],
                      .dilation = dilations[axis],
                      .pad_before = before[axis]};
    a.span = (a.kernel - 1) * a.dilation + 1;
    a.padded = (a.out - 1) * a.stride + a.span;
    return a;
}

static QccLayerAxis plain_axis(int64_t extent) {
    return (QccLayerAxis){extent,        extent,    .kernel = 1,     .stride = 1,
                          .dilation = 1, .span = 1, .padded = extent};
}

static bool is_plain(QccLayerAxis a) {
    return a.kernel == 1 && a.stride == 1 && a.in == a.out;
}

static QccLayerShape read_shape(const QccCall *call) {
    const QccView *x = &call->in[QCC_LAYER_INPUT], *w = &call->in[QCC_LAYER_WEIGHT];
    QccLayerShape s = {.inputs = x->shape[x->rank - 1],
                       .outputs = w->shape[0],
                       .groups = qcc_max(qcc_param_int(call, "groups"), 1),
                       .pixels = qcc_view_product(&call->out[0], 0, x->rank - 1),
                       .depth = qcc_view_product(w, 1, w->rank)};
    if (w->rank == 4) {
        s.images = x->shape[0];
        s.y = read_axis(call, 0);
        s.x = read_axis(call, 1);
    }
    if (w->rank != 4 || (is_plain(s.y) && is_plain(s.x))) {
        s.flat = true;
        s.images = 1;
        s.y = plain_axis(s.pixels);
        s.x = plain_axis(1);
    }
    return s;
}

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

typedef struct {
    int64_t at_zero_point, positive, negative;
} FilterSums;

static void add_tap(FilterSums *sums, const int8_t *w, const uint8_t *zero_point, int64_t count) {
    enum { RUN = 1 << 15 }; /* short enough for 32-bit sums, which vectorise */
    for (int64_t first = 0; first < count; first += RUN) {
        int32_t at_zero_point = 0, plain = 0, positive = 0;
        for (int64_t k = first, end = qcc_min(count, first + RUN); k < end; k++) {
            int16_t weight = (int16_t)w[k];
            at_zero_point += weight * (int16_t)zero_point[k];
            plain += weight;
            positive += weight > 0 ? weight : 0;
        }
        sums->at_zero_point += at_zero_point;
        sums->positive += positive;
        sums->negative += plain - positive;
    }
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
    int64_t inputs = s->inputs / s->groups;
    for (int64_t o = 0; o < s->outputs; o++) {
        FilterSums sums = {0};
        const uint8_t *zero_point = layer->zero_point + o / (s->outputs / s->groups) * inputs;
        for (int64_t k = 0; k < s->depth; k += inputs)
            add_tap(&sums, (const int8_t *)w->data + o * s->depth + k, zero_point, inputs);
        int64_t most = qcc_max(255 * sums.positive - sums.at_zero_point,
                               sums.at_zero_point - 255 * sums.negative);
        layer->greatest_sum = qcc_max(layer->greatest_sum, most);
        layer->initial[o] = (int32_t)(layer->products->u8_offset * (sums.positive + sums.negative) -
                                      sums.at_zero_point);
        layer->epilogue.scale[o] = w->scale[o % w->scale_count];
    }
    repeat_table(layer, s, layer->initial);
    repeat_table(layer, s, layer->epilogue.scale);
    if (layer->greatest_sum > INT32_MAX)
        return qcc_call_fail(call, QCC_UNSUPPORTED,
                             "its sums can overflow 32 bits; keep it in float");
    return QCC_OK;
}

static QccStatus pack_epilogue(QccCall *call, QccLayer *layer, const QccLayerShape *shape) {
#define NAME(ID, name, formula) #name,
    static const char *const activations[] = {QCC_ACTIVATIONS(NAME) NULL};
#undef NAME
    int act = qcc_param_choice(call, "act", activations);
    if (act < 0)
        return qcc_call_fail(call, QCC_UNSUPPORTED, "its activation needs a later runtime");
    QccEpilogue *e = &layer->epilogue;
    *e = (QccEpilogue){.float_sums = !layer->int8,
                       .act = (QccActivation)act,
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
    QccLayerShape shape = read_shape(call);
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
    plan->shape = read_shape(call);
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
