/* What follows a product's sums: scale, bias, residual, activation and quantization. A thread
 * finishes N adjacent channels of a row at a time. */
#ifndef QCC_RUNTIME_CUDA_LAYER_FINISH_CUH
#define QCC_RUNTIME_CUDA_LAYER_FINISH_CUH

#include "qcc/arithmetic.h"
#include "runtime/cuda/launch.cuh"
#include "runtime/cuda/ptx.cuh"

struct QccFinish {
    QccCudaTensor out, residual;
    unsigned pitch; /* channels in a row of either */
    /* Each may be null, and may be read past its end as a tensor may. */
    const int32_t *initial;
    const float *scale, *bias;
    bool scale_for_each, residual_last;
    QccActivation act;
    float alpha, beta;
};

/* Only stores or quantizes the call's result. */
static inline QccFinish qcc_plain_finish(const QccCall *call) {
    QccFinish f = {qcc_cuda_tensor(call, call->out)};
    f.pitch = (unsigned)call->out->shape[call->out->rank - 1];
    return f;
}

/* Rows that share a thread share the loading of its channels, but the device must stay full. */
static inline unsigned qcc_rows_for_each_thread(const QccCall *call, int64_t items) {
    enum { ITEMS_TO_FILL = 4096, MOST_ROWS = 4 };
    int64_t fills = items / ITEMS_TO_FILL / qcc_cuda_device(call)->multiprocessors;
    return (unsigned)qcc_min(qcc_max(fills, 1), MOST_ROWS);
}

/* Moves as one access. */
template <class T, int N> struct alignas(sizeof(T) * N) QccVector { T at[N]; };

template <int N> struct QccChannels {
    unsigned first;
    int count;  /* that exist; may be above N or below 1 */
    bool whole; /* they all exist, and each row's start on a multiple of N */
    int32_t initial[N], zero_point[N];
    float scale[N], bias[N], inverse_scale[N], residual_scale[N], residual_zero[N];
};

/* Bytes become floats faster as the low bits of this than through a conversion. */
#define QCC_BYTE_FLOAT 8388608.0f

template <class T, class Stored, int N>
QCC_DEVICE void qcc_load_table(T (&to)[N], const Stored *table, bool for_each, unsigned first) {
    to[0] = table[for_each ? first : 0];
#pragma unroll
    for (int i = 1; i < N; i++)
        to[i] = for_each ? table[(size_t)first + i] : to[0];
}

template <class T, int N>
QCC_DEVICE void qcc_load_table_or(T (&to)[N], const T *table, bool for_each, unsigned first,
                                  T otherwise) {
#pragma unroll
    for (int i = 0; i < N; i++)
        to[i] = otherwise;
    if (table)
        qcc_load_table(to, table, for_each, first);
}

/* What qcc_store needs of the channels from `first` on, of which `count` exist, at least one. */
template <int N>
QCC_DEVICE QccChannels<N> qcc_stored_channels(const QccFinish &f, unsigned first, int count) {
    QccChannels<N> c = {first, count, N > 1 && count >= N && (first | f.pitch) % N == 0};
    if (f.out.scale_count) {
        qcc_load_table(c.inverse_scale, f.out.inverse_scale, f.out.scale_count > 1, first);
        qcc_load_table(c.zero_point, f.out.zero_point, f.out.scale_count > 1, first);
#pragma unroll
        for (int i = 0; i < N; i++)
            c.zero_point[i] -= (int32_t)qcc_float_bits(QCC_ROUNDER);
    }
    return c;
}

/* The same for qcc_finish. */
template <int N>
QCC_DEVICE QccChannels<N> qcc_channels(const QccFinish &f, unsigned first, int count) {
    QccChannels<N> c = qcc_stored_channels<N>(f, first, count);
    qcc_load_table_or(c.initial, f.initial, true, first, 0);
    qcc_load_table_or(c.scale, f.scale, f.scale_for_each, first, 1.0f);
    qcc_load_table_or(c.bias, f.bias, true, first, 0.0f);
    if (f.residual.scale_count) {
        uint32_t zero_point[N];
        qcc_load_table(c.residual_scale, f.residual.scale, f.residual.scale_count > 1, first);
        qcc_load_table(zero_point, f.residual.zero_point, f.residual.scale_count > 1, first);
#pragma unroll
        for (int i = 0; i < N; i++)
            c.residual_zero[i] = qcc_bits_float(qcc_float_bits(QCC_BYTE_FLOAT) | zero_point[i]);
    }
    return c;
}

/* As qcc_quantize, but with its clamps left to the packing: a float's bits rise with its value. */
template <int N>
QCC_DEVICE void qcc_store_quantized(uint8_t *to, const QccChannels<N> &c, const float (&x)[N]) {
    constexpr int WORDS = (N + 3) / 4;
    int32_t steps[4 * WORDS] = {};
    QccVector<uint32_t, WORDS> bytes;
#pragma unroll
    for (int i = 0; i < N; i++)
        steps[i] = c.zero_point[i] +
                   (int32_t)qcc_float_bits(fmaxf(x[i] * c.inverse_scale[i], -256.0f) + QCC_ROUNDER);
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        bytes.at[i] = qcc_pack_bytes(steps + 4 * i);
    if (c.whole) {
        *(QccVector<uint32_t, WORDS> *)to = bytes;
        return;
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        if (i < c.count)
            to[i] = (uint8_t)(bytes.at[i / 4] >> i % 4 * 8);
}

template <int N>
QCC_DEVICE void qcc_store(const QccFinish &f, const QccChannels<N> &c, unsigned row,
                          const float (&x)[N]) {
    unsigned at = row * f.pitch + c.first;
    float *to = (float *)f.out.data;
    if (f.out.scale_count) {
        qcc_store_quantized((uint8_t *)f.out.data + at, c, x);
    } else if (c.whole) {
#pragma unroll
        for (int i = 0; i + 4 <= N; i += 4)
            *(float4 *)(to + at + i) = {x[i], x[i + 1], x[i + 2], x[i + 3]};
    } else {
#pragma unroll
        for (int i = 0; i < N; i++)
            if (i < c.count)
                (to + at)[i] = x[i];
    }
}

/* A float residual as the bits of each element, or a u8 one as its bytes in the first words. */
template <int N>
QCC_DEVICE void qcc_load_residual(uint32_t (&words)[N], const QccFinish &f, const QccChannels<N> &c,
                                  unsigned row, const void *fetched) {
    constexpr int WORDS = (N + 3) / 4;
    unsigned at = row * f.pitch + c.first;
    const uint8_t *bytes = (const uint8_t *)f.residual.data + at;
    if (!f.residual.scale_count) {
        qcc_load_table(words, (const uint32_t *)f.residual.data, true, at);
    } else if (c.whole) {
        auto vector = *(const QccVector<uint32_t, WORDS> *)(fetched ? fetched : bytes);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            words[i] = vector.at[i];
    } else {
#pragma unroll
        for (int i = 0; i < N; i++)
            words[i / 4] = (i % 4 ? words[i / 4] : 0) | (uint32_t)bytes[i] << i % 4 * 8;
    }
}

template <int N>
QCC_DEVICE void qcc_add_residual(float (&x)[N], const QccFinish &f, const QccChannels<N> &c,
                                 const uint32_t (&words)[N]) {
    if (f.residual.scale_count) {
#pragma unroll
        for (int i = 0; i < N; i++) {
            uint32_t bits =
                __byte_perm(words[i / 4], qcc_float_bits(QCC_BYTE_FLOAT), 0x7650 + i % 4);
            x[i] = fmaf(qcc_bits_float(bits) - c.residual_zero[i], c.residual_scale[i], x[i]);
        }
    } else {
#pragma unroll
        for (int i = 0; i < N; i++)
            x[i] += qcc_bits_float(words[i]);
    }
}

template <int N> QCC_DEVICE void qcc_activate_all(float (&x)[N], const QccFinish &f) {
    switch (f.act) {
#define QCC_ROW(ID, name, formula)                                                                 \
    case QCC_ACT_##ID:                                                                             \
        QCC_PRAGMA(unroll)                                                                         \
        for (int i = 0; i < N; i++)                                                                \
            x[i] = qcc_activate(QCC_ACT_##ID, x[i], f.alpha, f.beta);                              \
        break;
        QCC_ACTIVATIONS(QCC_ROW)
#undef QCC_ROW
    }
}

/* It holds every activation, so a kernel should have one call, in a loop that is not unrolled.
 * `fetched` may point to a copy of a u8 residual's bytes. */
template <int N>
QCC_DEVICE void qcc_finish(const QccFinish &f, const QccChannels<N> &c, unsigned row,
                           const float (&sums)[N], const void *fetched = nullptr) {
    float x[N];
    uint32_t residual[N] = {};
    if (f.residual.data)
        qcc_load_residual(residual, f, c, row, fetched);
#pragma unroll
    for (int i = 0; i < N; i++)
        x[i] = fmaf(sums[i], c.scale[i], c.bias[i]);
    if (f.residual.data && !f.residual_last)
        qcc_add_residual(x, f, c, residual);
    qcc_activate_all(x, f);
    if (f.residual.data && f.residual_last)
        qcc_add_residual(x, f, c, residual);
    qcc_store(f, c, row, x);
}

template <int N>
QCC_DEVICE void qcc_finish(const QccFinish &f, const QccChannels<N> &c, unsigned row,
                           const int32_t (&sums)[N], const void *fetched = nullptr) {
    float x[N];
#pragma unroll
    for (int i = 0; i < N; i++)
        x[i] = (float)(int32_t)((uint32_t)sums[i] + (uint32_t)c.initial[i]);
    qcc_finish(f, c, row, x, fetched);
}

/* Moves each row up by one. Registers have no addresses, so this is how a loop goes over them. */
template <class T, int ROWS, int N> QCC_DEVICE void qcc_next_row(T (&rows)[ROWS][N]) {
#pragma unroll
    for (int i = 0; i < (ROWS - 1) * N; i++)
        rows[i / N][i % N] = rows[i / N + 1][i % N];
}

#endif
