/* Reading and writing tensors of any type in device code. Every branch on a type is the same for
 * all threads, so it costs little beside the memory access. */
#ifndef QCC_RUNTIME_CUDA_OPS_ELEMENTS_CUH
#define QCC_RUNTIME_CUDA_OPS_ELEMENTS_CUH

#include "qcc/functions.h"
#include "runtime/cuda/launch.cuh"
#include "runtime/cuda/ptx.cuh"
#include "runtime/ops/view.h"
#include "runtime/ops/walk.h"

struct QccElements : QccCudaTensor {
    QccDivisor period; /* the number of scales; for i8, the elements that share one */
};

static inline QccElements qcc_elements(const QccCall *call, const QccView *v) {
    bool by_rows = v->type == QCC_I8 && v->scale_count;
    return {qcc_cuda_tensor(call, v),
            QccDivisor(by_rows ? qcc_view_elements(v) / v->scale_count : v->scale_count)};
}

QCC_DEVICE int64_t qcc_load_whole(const QccElements &t, unsigned i) {
    if (t.type == QCC_I64)
        return ((const int64_t *)t.data)[i];
    if (t.type == QCC_I32)
        return ((const int32_t *)t.data)[i];
    uint8_t byte = ((const uint8_t *)t.data)[i];
    return t.type == QCC_I8 ? (int8_t)byte : byte;
}

/* Integers wrap. */
QCC_DEVICE void qcc_store_whole(const QccElements &t, unsigned i, int64_t value) {
    if (t.type == QCC_F32)
        ((float *)t.data)[i] = (float)value;
    else if (t.type == QCC_I64)
        ((int64_t *)t.data)[i] = value;
    else if (t.type == QCC_I32)
        ((int32_t *)t.data)[i] = (int32_t)value;
    else
        ((uint8_t *)t.data)[i] = t.type == QCC_BOOL ? value != 0 : (uint8_t)value;
}

/* Of f32, of a quantized tensor, or of bool. */
QCC_DEVICE float qcc_load(const QccElements &t, unsigned i) {
    if (t.type == QCC_F32)
        return ((const float *)t.data)[i];
    uint8_t byte = ((const uint8_t *)t.data)[i];
    if (!t.scale_count)
        return byte;
    if (t.type == QCC_I8)
        return qcc_dequantize((int8_t)byte, t.scale[i / t.period], 0);
    return qcc_dequantize(byte, t.scale[i % t.period], t.zero_point[i % t.period]);
}

/* Into f32 or a quantized tensor. */
QCC_DEVICE void qcc_store(const QccElements &t, unsigned i, float value) {
    if (t.type == QCC_F32)
        ((float *)t.data)[i] = value;
    else
        ((uint8_t *)t.data)[i] =
            qcc_quantize(value, t.inverse_scale[i % t.period], t.zero_point[i % t.period]);
}

/* Four neighbours from a multiple of four: one access, where bytes alone would not fill the bus. */
struct alignas(16) QccQuad {
    float at[4];
};

static inline bool qcc_has_quads(const QccView *v) {
    return v->type == QCC_F32 || (v->type == QCC_U8 && v->scale_count &&
                                  (v->scale_count == 1 || v->scale_count % 4 == 0));
}

QCC_DEVICE QccQuad qcc_splat(float value) {
    return {{value, value, value, value}};
}

QCC_DEVICE QccQuad qcc_quad_factors(const QccElements &t, const float *factors, unsigned i) {
    return t.scale_count == 1 ? qcc_splat(*factors) : *(const QccQuad *)(factors + i % t.period);
}

QCC_DEVICE uint32_t qcc_quad_zero_points(const QccElements &t, unsigned i) {
    return t.scale_count == 1 ? *t.zero_point * 0x01010101U
                              : *(const uint32_t *)(t.zero_point + i % t.period);
}

QCC_DEVICE QccQuad qcc_load_quad(const QccElements &t, unsigned i) {
    if (t.type == QCC_F32)
        return ((const QccQuad *)t.data)[i / 4];
    uint32_t stored = ((const uint32_t *)t.data)[i / 4], zeros = qcc_quad_zero_points(t, i);
    QccQuad quad = qcc_quad_factors(t, t.scale, i);
#pragma unroll
    for (int k = 0; k < 4; k++)
        quad.at[k] =
            qcc_dequantize((uint8_t)(stored >> 8 * k), quad.at[k], (uint8_t)(zeros >> 8 * k));
    return quad;
}

QCC_DEVICE void qcc_store_quad(const QccElements &t, unsigned i, const QccQuad &quad) {
    if (t.type == QCC_F32) {
        ((QccQuad *)t.data)[i / 4] = quad;
        return;
    }
    uint32_t stored = 0, zeros = qcc_quad_zero_points(t, i);
    QccQuad inverse = qcc_quad_factors(t, t.inverse_scale, i);
#pragma unroll
    for (int k = 0; k < 4; k++)
        stored |= (uint32_t)qcc_quantize(quad.at[k], inverse.at[k], (uint8_t)(zeros >> 8 * k))
                  << 8 * k;
    ((uint32_t *)t.data)[i / 4] = stored;
}

/* Takes pieces of one tensor to another, each as wide as the offsets allow. */
struct QccTransfer {
    QccElements to, from;
    unsigned width; /* elements in a piece */
    unsigned size;  /* of an element; 0 if they are converted */
};

/* Every offset that will be used must be a multiple of `granule`. */
static inline QccTransfer qcc_transfer(const QccCall *call, const QccView *to, const QccView *from,
                                       bool copies, int64_t granule) {
    unsigned size = copies ? (unsigned)qcc_view_size(to) : 0;
    unsigned width = copies ? 16 / size : qcc_has_quads(to) && qcc_has_quads(from) ? 4 : 1;
    while (granule % width)
        width /= copies ? 2 : 4;
    return {qcc_elements(call, to), qcc_elements(call, from), width, size};
}

QCC_DEVICE void qcc_transfer_piece(const QccTransfer &t, unsigned to, unsigned from) {
    void *target = (char *)t.to.data + (size_t)to * t.size;
    const void *source = (const char *)t.from.data + (size_t)from * t.size;
    unsigned bytes = t.width * t.size;
    if (bytes == 16)
        *(uint4 *)target = *(const uint4 *)source;
    else if (bytes == 8)
        *(uint2 *)target = *(const uint2 *)source;
    else if (bytes == 4)
        *(uint32_t *)target = *(const uint32_t *)source;
    else if (bytes == 2)
        *(uint16_t *)target = *(const uint16_t *)source;
    else if (bytes == 1)
        *(uint8_t *)target = *(const uint8_t *)source;
    else if (t.width == 4)
        qcc_store_quad(t.to, to, qcc_load_quad(t.from, from));
    else
        qcc_store(t.to, to, qcc_load(t.from, from));
}

static inline void qcc_copy_view(QccCall *call, const QccView *to, const QccView *from) {
    size_t bytes = (size_t)(qcc_view_elements(to) * qcc_view_size(to));
    qcc_cuda_check(call, cudaMemcpyAsync(to->data, from->data, bytes, cudaMemcpyDeviceToDevice,
                                         qcc_cuda_context(call)->stream));
}

/* A QccWalk for device code. Offsets wrap, so a stride may be negative. */
struct QccPlaces {
    int rank;
    QccDivisor extent[QCC_MAX_RANK];
    unsigned stride[QCC_MAX_RANK][QCC_WALK_TENSORS];
};

struct QccPlace {
    unsigned in[QCC_WALK_TENSORS];
};

static inline QccPlaces qcc_places(const QccWalk &walk) {
    QccPlaces places = {walk.rank};
    for (int i = 0; i < walk.rank; i++) {
        places.extent[i] = QccDivisor(walk.axes[i].extent);
        for (int k = 0; k < QCC_WALK_TENSORS; k++)
            places.stride[i][k] = (unsigned)walk.axes[i].stride[k];
    }
    return places;
}

QCC_DEVICE QccPlace qcc_place(const QccPlaces &places, unsigned step) {
    QccPlace place = {};
#pragma unroll 1
    for (int i = places.rank - 1; i >= 0; i--) {
        unsigned outer = step / places.extent[i], at = step - outer * places.extent[i].value;
#pragma unroll
        for (int k = 0; k < QCC_WALK_TENSORS; k++)
            place.in[k] += at * places.stride[i][k];
        step = outer;
    }
    return place;
}

/* qcc_real_function for the four that fold, without the code of the others. */
QCC_DEVICE float qcc_combine(QccFunction f, float x, float y) {
    return f == QCC_FN_ADD   ? x + y
           : f == QCC_FN_MUL ? x * y
           : f == QCC_FN_MAX ? qcc_larger(x, y)
                             : qcc_smaller(x, y);
}

QCC_DEVICE int64_t qcc_combine(QccFunction f, int64_t x, int64_t y) {
    return f == QCC_FN_ADD   ? qcc_whole_add(x, y)
           : f == QCC_FN_MUL ? qcc_whole_mul(x, y)
           : f == QCC_FN_MAX ? qcc_max(x, y)
                             : qcc_min(x, y);
}

#endif
