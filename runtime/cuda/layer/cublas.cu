/* A layer's sums through cuBLAS. It takes only signed bytes and gives only plain sums, so the
 * windows are first written out, less 128, and the sums are finished by another kernel. */
#include "runtime/cuda/layer/dense.cuh"

#include <cublas_v2.h>

bool qcc_cublas_can(const QccDense &d) {
    enum { MOST_ROWS = 1 << 21 };
    int64_t rows = d.windows.count;
    return d.groups == 1 && rows <= MOST_ROWS &&
           rows * qcc_max(d.depth, qcc_sums_pitch(d)) <= INT32_MAX;
}

/* Up to sm_89, and again in sm_120, cuBLAS multiplies with the instruction that we use, so its two
 * further passes over memory only lose. The cards between have faster instructions, which repay
 * those passes in a product that is deep and fills the device. These are estimates. */
bool qcc_cublas_should_win(const QccCudaDevice &device, const QccDense &d) {
    enum { LEAST_SIDE = 512, RESULTS_TO_FILL = 128 * 128 };
    if (device.capability < 90 || device.capability >= 120)
        return false;
    return d.depth >= (device.capability < 100 ? 3072U : 1024U) &&
           qcc_min(d.windows.count, d.outputs) >= LEAST_SIDE &&
           (int64_t)d.windows.count * d.outputs / RESULTS_TO_FILL >= device.multiprocessors / 2;
}

static QccStatus check(QccCall *call, cublasStatus_t result) {
    if (result == CUBLAS_STATUS_SUCCESS)
        return QCC_OK;
    if (result == CUBLAS_STATUS_ALLOC_FAILED)
        return qcc_cuda_check(call, cudaErrorMemoryAllocation);
    return qcc_call_fail(call, QCC_DEVICE_FAILED, "cuBLAS failed: %s; QCC_PROVIDER=own avoids it",
                         cublasGetStatusString(result));
}

QccStatus qcc_cublas_open(QccCall *call) {
    QccCudaContext *context = qcc_cuda_context(call);
    cublasHandle_t handle;
    if (context->blas)
        return QCC_OK;
    QccStatus status = check(call, cublasCreate(&handle));
    if (status == QCC_OK) {
        context->blas = handle;
        context->free_blas = [](void *blas) { cublasDestroy((cublasHandle_t)blas); };
    }
    return status;
}

/* The sizes that NVIDIA recommends. Without a workspace, cuBLAS would allocate within a graph. */
static size_t workspace_bytes(const QccCudaDevice &device) {
    return (size_t)(device.capability < 90 ? 4 : 32) << 20;
}

static size_t window_bytes(const QccDense &d) {
    return (size_t)d.windows.count * d.depth;
}

size_t qcc_cublas_work_bytes(const QccCudaDevice &device, const QccDense &d) {
    return qcc_sums_bytes(d) + workspace_bytes(device) + window_bytes(d);
}

static __global__ void write_windows(QccDense d, QccDivisor chunks, uint4 *to) {
    constexpr uint32_t SIGNS = 0x80808080;
    unsigned row = qcc_item() / chunks;
    if (row >= d.windows.count)
        return;
    QccTap tap = qcc_tap(d.windows, qcc_item() % chunks * QCC_CHUNK, 0);
    uint4 x =
        qcc_load_chunk(qcc_window_bytes(d.windows, qcc_corner(d.windows, row), tap), d.alignment);
    to[qcc_item()] = {x.x ^ SIGNS, x.y ^ SIGNS, x.z ^ SIGNS, x.w ^ SIGNS};
}

bool qcc_cublas_launch(QccCall *call, const QccDense &d, void *work) {
    const QccCudaContext *context = qcc_cuda_context(call);
    auto handle = (cublasHandle_t)context->blas;
    size_t room = workspace_bytes(*qcc_cuda_device(call));
    char *workspace = (char *)work + qcc_sums_bytes(d), *windows = workspace + room;
    qcc_launch(call, write_windows, qcc_grid((int64_t)window_bytes(d) / QCC_CHUNK), d,
               QccDivisor(d.depth / QCC_CHUNK), (uint4 *)windows);
    /* Setting the stream forgets the workspace. */
    cublasStatus_t result = cublasSetStream(handle, context->stream);
    if (!result)
        result = cublasSetWorkspace(handle, workspace, room);
    /* Its matrices are column-major, so it computes the transpose: filters by windows. */
    const int32_t one = 1, zero = 0;
    int pitch = (int)qcc_sums_pitch(d), depth = (int)d.depth;
    if (!result)
        result = cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, pitch, (int)d.windows.count, depth,
                              &one, d.filters, CUDA_R_8I, depth, windows, CUDA_R_8I, depth, &zero,
                              work, CUDA_R_32I, pitch, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
    if (result == CUBLAS_STATUS_NOT_SUPPORTED)
        return false;
    check(call, result);
    return true;
}
