/* The conv and linear kernels: what all their algorithms share. */
#include "runtime/cuda/layer/layer.cuh"

const int32_t *qcc_cuda_initial_sums(QccCall *call, const QccLayerShape &shape,
                                     const uint8_t *zero_point, int offset) {
    QccStaged<int32_t> initial(shape.outputs);
    int64_t greatest_sum;
    if (!initial.data ||
        qcc_layer_initial_sums(call, &shape, zero_point, offset, initial.data, &greatest_sum))
        return nullptr;
    return initial.upload(call);
}

static QccStatus pack_int8(QccCall *call, QccCudaLayer *layer, const QccLayerShape &s) {
    const QccView *x = &call->in[QCC_LAYER_INPUT];
    QccStaged<uint8_t> zero_point(s.inputs);
    if (!zero_point.data)
        return QCC_NO_MEMORY;
    for (int64_t c = 0; c < s.inputs; c++)
        zero_point.data[c] = x->zero_point[c % x->scale_count];
    layer->zero_point = zero_point.upload(call);
    layer->initial = qcc_cuda_initial_sums(call, s, zero_point.data, 0);
    if (!layer->zero_point || !layer->initial)
        return QCC_NO_MEMORY;
    call->consumed = 1U << QCC_LAYER_WEIGHT;
    return layer->algorithm->pack(call, layer, s, zero_point.data);
}

static const QccCudaAlgorithm *choose(const QccLayerShape &s, bool int8) {
    enum { FEW_OUTPUTS = 4 };
    if (!int8)
        return s.outputs / s.groups <= FEW_OUTPUTS ? &qcc_cuda_float_narrow : &qcc_cuda_float_dense;
    return qcc_layer_is_depthwise(&s) ? &qcc_cuda_depthwise : &qcc_cuda_dense;
}

static QccStatus pack(QccCall *call) {
    auto *layer = (QccCudaLayer *)(call->packed = qcc_call_alloc(call, sizeof(QccCudaLayer)));
    if (!layer)
        return QCC_NO_MEMORY;
    QccLayerShape shape = qcc_layer_shape(call);
    bool int8 = call->in[QCC_LAYER_INPUT].scale_count > 0;
    layer->algorithm = choose(shape, int8);
    QccStatus status = qcc_layer_activation(call, &layer->act);
    return status == QCC_OK && int8 ? pack_int8(call, layer, shape) : status;
}

static QccStatus plan_layer(QccCall *call) {
    const auto &layer = *(const QccCudaLayer *)call->packed;
    auto *plan = (QccCudaLayerPlan *)call->plan;
    const QccLayerShape &s = plan->shape = qcc_layer_shape(call);
    call->algorithm = layer.algorithm->name;
    call->macs = s.pixels * s.outputs * s.depth;
    if (qcc_max(s.y.padded + s.y.pad_before, s.x.padded + s.x.pad_before) > INT32_MAX)
        return qcc_call_fail(call, QCC_BAD_SHAPE, "its padded input is too large for a GPU");
    return layer.algorithm->plan ? layer.algorithm->plan(call, layer, plan) : QCC_OK;
}

static void launch(QccCall *call) {
    const auto &layer = *(const QccCudaLayer *)call->packed;
    QccCudaTensor weight = qcc_cuda_tensor(call, &call->in[QCC_LAYER_WEIGHT]);
    QccFinish f = qcc_plain_finish(call);
    f.residual = qcc_cuda_tensor(call, &call->in[QCC_LAYER_RESIDUAL]);
    f.initial = layer.initial;
    f.scale = weight.scale;
    f.scale_for_each = weight.scale_count > 1;
    f.bias = (const float *)call->in[QCC_LAYER_BIAS].data;
    f.residual_last = qcc_param_int(call, "residual_last");
    f.act = layer.act;
    f.alpha = qcc_param_float(call, "alpha");
    f.beta = qcc_param_float(call, "beta");
    layer.algorithm->launch(call, layer, *(const QccCudaLayerPlan *)call->plan, f);
}

#define LAYER_KERNEL(op)                                                                           \
    QCC_CUDA_KERNEL(op, .plan_size = sizeof(QccCudaLayerPlan), .pack = pack, .plan = plan_layer,   \
                    .launch = launch, .in_place = 1U << QCC_LAYER_RESIDUAL)

LAYER_KERNEL(conv);
LAYER_KERNEL(linear);
