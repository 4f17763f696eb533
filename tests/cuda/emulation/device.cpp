/* The device's properties, and errors. */
#include "tests/cuda/emulation/emulation.h"

#include <mutex>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static long number_variable(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text ? strtol(text, nullptr, 10) : otherwise;
}

static EmulatedCuda read_variables() {
    const char *fault = getenv("EMULATED_CUDA_FAULT");
    EmulatedCuda state = {(int)number_variable("EMULATED_CUDA_ARCH", 80),
                          (int)number_variable("EMULATED_CUDA_MULTIPROCESSORS", 4),
                          (size_t)number_variable("EMULATED_CUDA_MEMORY", 4L << 30),
                          fault && !strcmp(fault, "no-driver"),
                          fault && !strcmp(fault, "no-device")};
    state.removed_barrier = (int)number_variable("EMULATED_CUDA_REMOVED_BARRIER", 0);
    return state;
}

EmulatedCuda *emulated_cuda(void) {
    static EmulatedCuda state = read_variables();
    return &state;
}

static thread_local cudaError_t last_error;

namespace emulation {

EmulatedCuda &gpu = *emulated_cuda();

void fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("CUDA emulation: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

cudaError_t api(const std::function<cudaError_t()> &body) {
    static std::recursive_mutex mutex;
    std::lock_guard<std::recursive_mutex> lock(mutex);
    cudaError_t error = gpu.no_driver   ? cudaErrorInsufficientDriver
                        : gpu.no_device ? cudaErrorNoDevice
                                        : body();
    last_error = error ? error : last_error;
    return error;
}

size_t most_shared_bytes() {
    int arch = gpu.arch;
    int kib = arch < 70                  ? 48
              : arch < 80                ? 64
              : arch == 80               ? 163
              : arch < 90 || arch >= 120 ? 99
                                         : 227;
    return (size_t)kib << 10;
}

} // namespace emulation

using namespace emulation;

const char *cudaGetErrorName(cudaError_t error) {
#define NAME(name, number, text) error == name ? #name:
    return EMULATED_CUDA_ERRORS(NAME) "unknown";
}

const char *cudaGetErrorString(cudaError_t error) {
#define TEXT(name, number, text) error == name ? text:
    return EMULATED_CUDA_ERRORS(TEXT) "unknown";
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = gpu.no_driver ? 0 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    return api([&] { return *count = 1, cudaSuccess; });
}

cudaError_t cudaGetDevice(int *device) {
    return api([&] { return *device = 0, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
    return api([&] { return device ? cudaErrorInvalidDevice : cudaSuccess; });
}

static int attribute_value(cudaDeviceAttr attribute) {
    switch (attribute) {
    case cudaDevAttrClockRate:
        return 1000 * 1000;
    case cudaDevAttrMultiProcessorCount:
        return gpu.multiprocessors;
    case cudaDevAttrComputeCapabilityMajor:
        return gpu.arch / 10;
    case cudaDevAttrComputeCapabilityMinor:
        return gpu.arch % 10;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
        return (int)most_shared_bytes();
    }
    fault("attribute %d is not emulated", attribute);
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    *value = attribute_value(attribute);
    return cudaSetDevice(device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    *properties = {"an emulation on the host"};
    return cudaSetDevice(device);
}
