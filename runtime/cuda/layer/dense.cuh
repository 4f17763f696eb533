/* An INT8 layer as a product of its windows and its filters, and the two ways to compute that. */
#ifndef QCC_RUNTIME_CUDA_LAYER_DENSE_CUH
#define QCC_RUNTIME_CUDA_LAYER_DENSE_CUH

#include "runtime/cuda/layer/layer.cuh"
#include "runtime/cuda/layer/warp_product.cuh"

/* A tap is whole chunks and a filter whole steps. The weights that pad them are zero, so it does
 * not matter what the windows hold there. */
struct QccDense {
    QccWindows windows;
    int alignment;         /* of each chunk of the windows: 4, 8 or 16 */
    const int8_t *filters; /* followed by filters of zeros, up to a multiple of QCC_RUN */
    unsigned groups, inputs, outputs; /* the last two of one group */
    unsigned depth;
};

/* Sums in memory are rows of this many, for a layer of one group. */
static inline int64_t qcc_sums_pitch(const QccDense &d) {
    return qcc_round_up(d.outputs, QCC_RUN);
}

static inline size_t qcc_sums_bytes(const QccDense &d) {
    return (size_t)qcc_round_up(d.windows.count * qcc_sums_pitch(d) * 4, 256);
}

/* dense.cu: adds `parts` of sums, each of qcc_sums_bytes, and finishes them. */
void qcc_finish_sums(QccCall *call, const QccDense &d, const void *sums, int parts,
                     const QccFinish &finish);

/* implicit.cu. `work` has room for the sums of each part, if there are several. */
QccTileChoice qcc_implicit_choose(const QccCudaDevice &device, const QccDense &d);
const char *qcc_implicit_name(QccTileChoice choice);
void qcc_implicit_launch(QccCall *call, const QccDense &d, QccTileChoice choice, void *work,
                         const QccFinish &finish);

/* cublas.cu */
bool qcc_cublas_can(const QccDense &d);
bool qcc_cublas_should_win(const QccCudaDevice &device, const QccDense &d);
/* Makes the instance's handle if it has none. */
QccStatus qcc_cublas_open(QccCall *call);
size_t qcc_cublas_work_bytes(const QccCudaDevice &device, const QccDense &d);
/* Leaves the sums of w * (x - 128) at `work`, a multiple of 256. False if cuBLAS declines. */
bool qcc_cublas_launch(QccCall *call, const QccDense &d, void *work);

#endif
