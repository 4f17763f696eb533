/* CUDA's errors as status codes, with the way out. */
#include "runtime/cuda/backend.h"
#include "runtime/error.h"

static QccStatus explain_driver(QccError *error) {
    int version = 0;
    cudaDriverGetVersion(&version);
    if (!version)
        return qcc_fail(error, QCC_NO_DEVICE,
                        "no NVIDIA driver was found; install one (a container must be given the "
                        "GPU), or compile the model with --target cpu");
    return qcc_fail(error, QCC_NO_DEVICE,
                    "the NVIDIA driver supports CUDA %d.%d, but qcc's runtime was built with CUDA "
                    "%d.%d; update the driver, or build with an older toolkit",
                    version / 1000, version % 1000 / 10, CUDART_VERSION / 1000,
                    CUDART_VERSION % 1000 / 10);
}

static QccStatus explain(cudaError_t result, QccError *error) {
    const char *cause = cudaGetErrorString(result);
    switch (result) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorUnsupportedPtxVersion:
        return explain_driver(error);
    case cudaErrorNoDevice:
        return qcc_fail(error, QCC_NO_DEVICE,
                        "no NVIDIA GPU was found; check nvidia-smi and CUDA_VISIBLE_DEVICES, or "
                        "compile the model with --target cpu");
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
    case cudaErrorDevicesUnavailable:
        return qcc_fail(error, QCC_NO_DEVICE, "the GPU cannot be used: %s; check nvidia-smi",
                        cause);
    case cudaErrorNoKernelImageForDevice:
        return qcc_fail(error, QCC_NO_DEVICE,
                        "qcc's runtime has no code for this GPU; build it with "
                        "-DCMAKE_CUDA_ARCHITECTURES=native");
    case cudaErrorMemoryAllocation:
        return qcc_fail(error, QCC_NO_MEMORY, "out of GPU memory");
    default:
        return qcc_fail(error, QCC_DEVICE_FAILED, "the GPU failed: %s (%s)", cause,
                        cudaGetErrorName(result));
    }
}

QccStatus qcc_cuda_status(cudaError_t result, QccError *error) {
    if (result == cudaSuccess)
        return QCC_OK;
    QccStatus status = explain(result, error);
    cudaGetLastError(); /* or the application's next check would find it */
    return status;
}

QccStatus qcc_cuda_check(QccCall *call, cudaError_t result) {
    QccError error;
    QccStatus status = qcc_cuda_status(result, &error);
    return status == QCC_OK ? QCC_OK : qcc_call_fail(call, status, "%s", error.message);
}
