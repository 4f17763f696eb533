/* What a CUDA kernel is: a QccKernel (runtime/kernel.h) that has `launch` in place of `run`.
 *
 * `pack` sees constants in host memory, as on the CPU. Those that it does not consume are uploaded
 * as they are. `plan` is optional, sets no tasks and no scratch, and must not read any `data`.
 * `launch` finds device addresses in each `data` and in `shared`, and may read parameters. It only
 * queues work on the context's stream, since it may be recorded into a graph: it allocates nothing,
 * waits for nothing, and queues the same for the same shapes.
 *
 * Every tensor, the model's inputs and outputs too, starts on a multiple of QCC_ALIGNMENT, may be
 * read that far past its end, and has at most INT32_MAX elements. A view's scales are in host
 * memory; qcc_cuda_tensor gives the device's copy. */
#ifndef QCC_RUNTIME_CUDA_KERNEL_H
#define QCC_RUNTIME_CUDA_KERNEL_H

#include "runtime/kernel.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int capability; /* as in 86 for sm_86 */
    int multiprocessors;
    int most_shared_bytes; /* of a block whose kernel asks for them */
} QccCudaDevice;

/* The model's device, which is current in `pack`, `plan` and `launch`. */
const QccCudaDevice *qcc_cuda_device(const QccCall *call);

/* An instance's, so in `plan` and `launch` only. */
typedef struct {
    cudaStream_t stream; /* may differ from one launch to the next */
    /* Left by the first kernel whose `plan` needs cuBLAS, and freed with the instance. */
    void *blas;
    void (*free_blas)(void *blas);
} QccCudaContext;

QccCudaContext *qcc_cuda_context(const QccCall *call);

/* In `pack`: a copy on the device that lives as long as the model, aligned and padded as
 * a tensor is. NULL once the call has failed. */
void *qcc_cuda_upload(QccCall *call, const void *data, size_t bytes);
/* Unless `result` is success, makes the call fail with an explanation. Returns the status. */
QccStatus qcc_cuda_check(QccCall *call, cudaError_t result);

/* A view as device code takes it. */
typedef struct {
    void *data; /* NULL for an omitted operand */
    QccType type;
    int scale_count;
    /* Each may be read for QCC_ALIGNMENT bytes past its end. */
    const float *scale, *inverse_scale;
    const uint8_t *zero_point;
} QccCudaTensor;

/* Of one of the call's own views. In `pack` and `plan` only its scales are valid. */
QccCudaTensor qcc_cuda_tensor(const QccCall *call, const QccView *view);

/* What kernels tell the host, in device memory. */
typedef struct {
    int64_t count;
    int failed_step;       /* the first that met bad data, counted from 1 */
    int64_t value, extent; /* an index and its axis, or a sequence's length and -1 */
} QccCudaFindings;

typedef struct {
    QccCudaFindings *findings;
    int step;
} QccCudaReport;

/* In `launch`. Device code sets findings->count, or calls qcc_out_of_range. */
QccCudaReport qcc_cuda_report(QccCall *call);

#ifdef __cplusplus
}
#endif

#endif
