/* dims, iota and pad. */
#include "runtime/cuda/ops/elements.cuh"
#include "runtime/ops/movement.h"

struct DimValues {
    int64_t at[QCC_MOST_DIMS];
};

static __global__ void write_dims(QccElements y, QCC_ARGUMENT DimValues values) {
    qcc_store_whole(y, threadIdx.x, values.at[threadIdx.x]);
}

static void launch_dims(QccCall *call) {
    DimValues values = {};
    qcc_param_ints(call, "values", values.at, QCC_MOST_DIMS);
    qcc_launch(call, write_dims, qcc_blocks(1, (int)qcc_view_elements(call->out)),
               qcc_elements(call, call->out), values);
}

QCC_CUDA_KERNEL(dims, .pack = qcc_dims_pack, .launch = launch_dims);

static __global__ void write_iota(int64_t *y, unsigned count) {
    if (qcc_item() < count)
        y[qcc_item()] = qcc_item();
}

static void launch_iota(QccCall *call) {
    unsigned count = (unsigned)qcc_view_elements(call->out);
    qcc_launch(call, write_iota, qcc_grid(count), (int64_t *)call->out->data, count);
}

QCC_CUDA_KERNEL(iota, .launch = launch_iota);

struct Pad {
    QccTransfer transfer;
    QccElements value;
    QccPadMode mode;
    int axis; /* the last that is padded */
    unsigned count;
    QccDivisor inner, out[QCC_MAX_RANK];
    int in[QCC_MAX_RANK], before[QCC_MAX_RANK];
};

QCC_DEVICE void fill_piece(const Pad &p, unsigned first) {
    const QccElements &y = p.transfer.to;
#pragma unroll 1
    for (unsigned i = first; i < first + p.transfer.width; i++)
        if (y.type == QCC_F32 || y.scale_count)
            qcc_store(y, i, p.value.data ? qcc_load(p.value, 0) : 0);
        else
            qcc_store_whole(y, i, p.value.data ? qcc_load_whole(p.value, 0) : 0);
}

static __global__ void pad_pieces(QCC_ARGUMENT Pad p) {
    unsigned to = qcc_item() * p.transfer.width;
    if (to >= p.count)
        return;
    unsigned from = to % p.inner, rest = to / p.inner, stride = p.inner.value;
#pragma unroll 1
    for (int i = p.axis; i >= 0; i--) {
        int64_t at = qcc_pad_source(p.mode, (int)(rest % p.out[i]) - p.before[i], p.in[i]);
        if (at < 0) {
            fill_piece(p, to);
            return;
        }
        from += (unsigned)at * stride;
        stride *= (unsigned)p.in[i];
        rest = rest / p.out[i];
    }
    qcc_transfer_piece(p.transfer, to, from);
}

static void launch_pad(QccCall *call) {
    QccPadding padding = qcc_padding(call);
    Pad p = {qcc_transfer(call, call->out, call->in, padding.copies, padding.inner),
             qcc_elements(call, &call->in[1]),
             padding.mode,
             padding.axis,
             (unsigned)qcc_view_elements(call->out),
             QccDivisor(padding.inner)};
    for (int i = 0; i <= p.axis; i++) {
        p.out[i] = QccDivisor(call->out->shape[i]);
        p.in[i] = (int)call->in->shape[i];
        p.before[i] = (int)padding.before[i];
    }
    qcc_launch(call, pad_pieces, qcc_grid(p.count / p.transfer.width), p);
}

QCC_CUDA_KERNEL(pad, .launch = launch_pad);
