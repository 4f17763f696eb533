/* Convolutions and linear layers, and the algorithms that compute their sums. */
#ifndef QCC_RUNTIME_CUDA_LAYER_LAYER_CUH
#define QCC_RUNTIME_CUDA_LAYER_LAYER_CUH

#include "runtime/cuda/layer/finish.cuh"
#include "runtime/cuda/layer/windows.cuh"

#include <stdlib.h>

/* What `pack` keeps for the model. The pointers are to the device, and null in float. */
struct QccCudaLayer {
    const struct QccCudaAlgorithm *algorithm;
    QccActivation act;
    /* Algorithms sum w * x over an input padded with its zero points, and add `initial`. */
    const uint8_t *zero_point;
    const int32_t *initial;
    const void *weights; /* in the algorithm's own form */

    /* The rest is for qcc_cuda_dense. */
    int64_t groups, tap, depth; /* as packed; the last two in bytes, with their padding */
    bool joins_taps;
    const uint8_t *joined_zero_point;
    const int32_t *signed_initial; /* for x - 128 */
};

struct QccTileChoice {
    int tile, parts; /* parts of the depth, each summed by its own blocks */
};

/* What `plan` keeps for an instance. */
struct QccCudaLayerPlan {
    QccLayerShape shape;
    QccTileChoice choice;
    bool by_cublas;
    size_t work_at; /* in call->shared, after any joined input */
};

struct QccCudaAlgorithm {
    const char *name;
    /* INT8 only. `zero_point` is layer->zero_point in host memory. */
    QccStatus (*pack)(QccCall *call, QccCudaLayer *layer, const QccLayerShape &shape,
                      const uint8_t *zero_point);
    QccStatus (*plan)(QccCall *call, const QccCudaLayer &layer,
                      QccCudaLayerPlan *plan); /* optional */
    void (*launch)(QccCall *call, const QccCudaLayer &layer, const QccCudaLayerPlan &plan,
                   const QccFinish &finish);
};

extern const QccCudaAlgorithm qcc_cuda_dense, qcc_cuda_depthwise, qcc_cuda_float_dense,
    qcc_cuda_float_narrow;

/* Zeroed host memory, for a table on its way to the device. Null without memory. */
template <class T> struct QccStaged {
    T *data;
    size_t bytes;

    explicit QccStaged(int64_t count)
        : data((T *)calloc((size_t)count, sizeof(T))), bytes((size_t)count * sizeof(T)) {
    }
    QccStaged(const QccStaged &) = delete;
    ~QccStaged() {
        free(data);
    }
    /* Null once the call has failed. */
    const T *upload(QccCall *call) const {
        return (const T *)qcc_cuda_upload(call, data, bytes);
    }
};

/* Uploads the table of qcc_layer_initial_sums. Null on failure. */
const int32_t *qcc_cuda_initial_sums(QccCall *call, const QccLayerShape &shape,
                                     const uint8_t *zero_point, int offset);

#endif
