/* Every element-wise kernel, the conversions, and normalize_pixels. */
#include "runtime/cuda/ops/elements.cuh"
#include "runtime/ops/movement.h"

struct Mapping {
    QccElements x[QCC_WALK_TENSORS], y;
    QccPlaces places;
    unsigned count;
    int operands;
    QccFunction function;
    float a, b;
    bool real;
};

static __global__ void map_elements(QCC_ARGUMENT Mapping m) {
    unsigned i = qcc_item();
    if (i >= m.count)
        return;
    QccPlace at = qcc_place(m.places, i);
    if (!m.real) {
        int64_t y = m.operands > 1 ? qcc_load_whole(m.x[1], at.in[1]) : qcc_all_bits(m.y.type);
        int64_t z = m.operands > 2 ? qcc_load_whole(m.x[2], at.in[2]) : 0;
        qcc_store_whole(m.y, i,
                        qcc_whole_function(m.function, qcc_load_whole(m.x[0], at.in[0]), y, z));
        return;
    }
    float y = m.operands > 1 ? qcc_load(m.x[1], at.in[1]) : 0;
    float z = m.operands > 2 ? qcc_load(m.x[2], at.in[2]) : 0;
    float result = qcc_real_function(m.function, qcc_load(m.x[0], at.in[0]), y, z, m.a, m.b);
    if (m.y.type == QCC_F32 || m.y.scale_count)
        qcc_store(m.y, i, result);
    else
        qcc_store_whole(m.y, i, qcc_to_whole(result, m.y.type));
}

/* With the activations, these are what networks apply to their large tensors. */
#define QUAD_FUNCTIONS(X) X(ADD) X(SUB) X(MUL) X(DIV) X(MIN) X(MAX) X(PRELU)

QCC_DEVICE QccQuad broadcast_quad(const Mapping &m, int operand, unsigned at) {
    bool advances = m.places.stride[m.places.rank - 1][operand];
    return advances ? qcc_load_quad(m.x[operand], at) : qcc_splat(qcc_load(m.x[operand], at));
}

template <QccFunction F>
QCC_DEVICE void apply_to_quad(const Mapping &m, QccQuad &x, const QccQuad &y) {
#pragma unroll
    for (int k = 0; k < 4; k++)
        x.at[k] = qcc_real_function(F, x.at[k], y.at[k], 0, m.a, m.b);
}

static __global__ void map_quads(QCC_ARGUMENT Mapping m) {
    unsigned i = 4 * qcc_item();
    if (i >= m.count)
        return;
    QccPlace at = qcc_place(m.places, i);
    QccQuad x = broadcast_quad(m, 0, at.in[0]),
            y = m.operands > 1 ? broadcast_quad(m, 1, at.in[1]) : x;
    switch (m.function) {
#define APPLY(ID)                                                                                  \
    case QCC_FN_##ID:                                                                              \
        apply_to_quad<QCC_FN_##ID>(m, x, y);                                                       \
        break;
#define APPLY_ACTIVATION(ID, ...) APPLY(ID)
        QCC_ACTIVATIONS(APPLY_ACTIVATION)
        QUAD_FUNCTIONS(APPLY)
    default:
        break;
    }
    qcc_store_quad(m.y, i, x);
}

static bool maps_quads(const QccCall *call, QccFunction f, const QccWalk &walk) {
#define OR_IS(ID) || f == QCC_FN_##ID
#define OR_IS_ACTIVATION(ID, ...) OR_IS(ID)
    bool suits = false QCC_ACTIVATIONS(OR_IS_ACTIVATION) QUAD_FUNCTIONS(OR_IS);
    for (int k = 0; k < call->in_count; k++)
        suits &= qcc_has_quads(&call->in[k]);
    return suits && qcc_has_quads(call->out) && walk.rank &&
           walk.axes[walk.rank - 1].extent % 4 == 0;
}

static void launch_mapping(QccCall *call, QccFunction function) {
    QccWalk walk = qcc_broadcast_walk(call);
    Mapping m = {{},
                 qcc_elements(call, call->out),
                 qcc_places(walk),
                 (unsigned)qcc_view_elements(call->out),
                 call->in_count,
                 function,
                 qcc_param_float(call, "alpha"),
                 qcc_param_float(call, "beta"),
                 qcc_view_is_real(&call->in[call->in_count - 1])};
    for (int k = 0; k < call->in_count; k++)
        m.x[k] = qcc_elements(call, &call->in[k]);
    if (maps_quads(call, function, walk))
        qcc_launch(call, map_quads, qcc_grid(m.count / 4), m);
    else
        qcc_launch(call, map_elements, qcc_grid(m.count), m);
}

#define MAPPING_KERNEL(ID, op, ...)                                                                \
    static void launch_##op(QccCall *call) {                                                       \
        launch_mapping(call, QCC_FN_##ID);                                                         \
    }                                                                                              \
    extern "C" const QccKernel qcc_cuda_kernel_##op = {                                            \
        .name = #op, .launch = launch_##op, .in_place = 7};

QCC_ACTIVATION_OPS(MAPPING_KERNEL)
QCC_FUNCTIONS(MAPPING_KERNEL)

static void launch_none(QccCall *call) {
    launch_mapping(call, QCC_FN_NONE);
}

QCC_CUDA_KERNEL(cast, .launch = launch_none, .in_place = 1);
QCC_CUDA_KERNEL(quantize, .launch = launch_none, .in_place = 1);
QCC_CUDA_KERNEL(dequantize, .launch = launch_none);

struct PixelLevels {
    float mean[QCC_MAX_PIXEL_CHANNELS], std[QCC_MAX_PIXEL_CHANNELS];
    QccDivisor channels;
    unsigned count;
};

static __global__ void normalize_bytes(const uint8_t *x, QccElements y,
                                       QCC_ARGUMENT PixelLevels p) {
    unsigned i = qcc_item(), c = i % p.channels;
    if (i < p.count)
        qcc_store(y, i, qcc_normalize_pixel(x[i], p.mean[c], p.std[c]));
}

static void launch_normalize_pixels(QccCall *call) {
    PixelLevels p = {.count = (unsigned)qcc_view_elements(call->out)};
    p.channels = QccDivisor(qcc_param_floats(call, "mean", p.mean, QCC_MAX_PIXEL_CHANNELS));
    qcc_param_floats(call, "std", p.std, QCC_MAX_PIXEL_CHANNELS);
    qcc_launch(call, normalize_bytes, qcc_grid(p.count), (const uint8_t *)call->in->data,
               qcc_elements(call, call->out), p);
}

QCC_CUDA_KERNEL(normalize_pixels, .launch = launch_normalize_pixels);
