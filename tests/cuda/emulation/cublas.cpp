/* A stand-in for cuBLAS's INT8 product. It refuses what the documentation excludes, and also what
 * that excludes only from tensor cores, since some versions and cards refuse that too. */
#include "tests/cuda/emulation/emulation.h"

#include <cublas_v2.h>

using namespace emulation;

struct cublasContext {
    cudaStream_t stream;
    void *own_memory, *workspace;
    size_t workspace_bytes;
};

const char *cublasGetStatusString(cublasStatus_t status) {
    return status ? "the stand-in for cuBLAS refused" : "success";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    void *memory;
    cudaError_t error = cudaMalloc(&memory, 1024);
    if (error)
        return error == cudaErrorMemoryAllocation ? CUBLAS_STATUS_ALLOC_FAILED
                                                  : CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = new cublasContext{nullptr, memory};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    cudaFree(handle->own_memory);
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = {stream, handle->own_memory};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t bytes) {
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if ((uintptr_t)workspace % 256)
        return CUBLAS_STATUS_INVALID_VALUE;
    *handle = {handle->stream, handle->own_memory, workspace, bytes};
    return CUBLAS_STATUS_SUCCESS;
}

/* Column-major. */
template <class T> struct Matrix {
    T *data;
    int64_t rows, columns, pitch;

    bool is_valid() const {
        return rows >= 0 && columns >= 0 && pitch >= max<int64_t>(rows, 1);
    }
    bool is_supported() const {
        return (uintptr_t)data % 4 == 0 && pitch % 4 == 0 && rows % 4 == 0 &&
               columns * pitch <= INT32_MAX;
    }
    void check() const {
        if (rows && columns && !is_device_memory(data, ((columns - 1) * pitch + rows) * sizeof(T)))
            fault("an operand of cuBLAS lies outside device memory");
    }
};

static void multiply(Matrix<const int8_t> a, Matrix<const int8_t> b, Matrix<int32_t> c, bool adds) {
    a.check();
    b.check();
    c.check();
    for (int64_t j = 0; j < c.columns; j++)
        for (int64_t i = 0; i < c.rows; i++) {
            uint32_t sum = adds ? (uint32_t)c.data[j * c.pitch + i] : 0;
            for (int64_t k = 0; k < a.rows; k++)
                sum += (uint32_t)(a.data[i * a.pitch + k] * b.data[j * b.pitch + k]);
            c.data[j * c.pitch + i] = (int32_t)sum;
        }
    gpu.cublas_products++;
}

static cudaError_t enqueue_product(cublasContext handle, Work product) {
    if (is_capturing(handle.stream) && !handle.workspace)
        fault("cuBLAS is captured without a workspace, so it would allocate in the graph");
    return enqueue(handle.stream, [=] {
        open_all_device_memory();
        if (handle.workspace && !is_device_memory(handle.workspace, handle.workspace_bytes))
            fault("the workspace of cuBLAS lies outside device memory");
        if (handle.workspace)
            fill_with_poison(handle.workspace, handle.workspace_bytes);
        product();
    });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType a_type, int lda, const void *b,
                            cudaDataType b_type, int ldb, const void *beta, void *c,
                            cudaDataType c_type, int ldc, cublasComputeType_t, cublasGemmAlgo_t) {
    constexpr int MOST_COLUMNS = 1 << 21; /* more are reported to fail */
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    Matrix<const int8_t> left = {(const int8_t *)a, transa ? k : m, transa ? m : k, lda},
                         right = {(const int8_t *)b, transb ? n : k, transb ? k : n, ldb};
    Matrix<int32_t> result = {(int32_t *)c, m, n, ldc};
    if (!alpha || !beta || !left.is_valid() || !right.is_valid() || !result.is_valid())
        return CUBLAS_STATUS_INVALID_VALUE;
    int32_t adds = *(const int32_t *)beta;
    if (gpu.cublas_refuses || gpu.arch < 61 || a_type != CUDA_R_8I || b_type != CUDA_R_8I ||
        c_type != CUDA_R_32I || transa != CUBLAS_OP_T || transb != CUBLAS_OP_N ||
        *(const int32_t *)alpha != 1 || (uint32_t)adds > 1 || n > MOST_COLUMNS ||
        !left.is_supported() || !right.is_supported() || !result.is_supported())
        return CUBLAS_STATUS_NOT_SUPPORTED;
    Work product = [=] { multiply(left, right, result, adds); };
    return api([&] { return enqueue_product(*handle, product); }) ? CUBLAS_STATUS_EXECUTION_FAILED
                                                                  : CUBLAS_STATUS_SUCCESS;
}
