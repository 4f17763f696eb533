#include "tests/cuda/device.h"

#include "runtime/cuda/backend.h"
#include "runtime/error.h"
#include "tests/support/kernel_check.h"

#include <string.h>

/* A row without a CUDA kernel fails to link. */
#define QCC_KERNEL(name) extern const QccKernel qcc_cuda_kernel_##name;
#include "qcc/kernels.def"
#undef QCC_KERNEL

static const QccKernel *find_kernel(const char *name) {
    static const QccKernel *const kernels[] = {
#define QCC_KERNEL(name) &qcc_cuda_kernel_##name,
#include "qcc/kernels.def"
#undef QCC_KERNEL
    };
    for (int i = 0; i < COUNT(kernels); i++)
        if (strcmp(kernels[i]->name, name) == 0)
            return kernels[i];
    return NULL;
}

const ExecutorDevice cuda_device = {&qcc_cuda_backend, find_kernel};

enum { MOST_ALLOCATIONS = 256, GUARD = 0xa5 };

/* Of the one instance that lives at a time. */
static struct {
    char *data;
    size_t size;
} allocations[MOST_ALLOCATIONS];
static int allocation_count;

static void free_allocations(void) {
    while (allocation_count)
        cudaFree(allocations[--allocation_count].data);
}

static QccStatus place_apart(QccInstance *instance, QccError *error) {
    QccCudaInstance *cuda = instance->device;
    QccStatus status = qcc_cuda_backend.place(instance, error);
    qcc_cuda_graphs_forget(cuda);
    free_allocations();
    for (int i = 0; status == QCC_OK && i < instance->layout.buffer_count; i++) {
        QccBuffer *b = &instance->layout.buffers[i];
        if (b->home == QCC_IN_MODEL)
            continue;
        assert_true(allocation_count < MOST_ALLOCATIONS);
        void *data;
        assert_int_equal(cudaMalloc(&data, b->size + QCC_ALIGNMENT), cudaSuccess);
        assert_int_equal(cudaMemset((char *)data + b->size, GUARD, QCC_ALIGNMENT), cudaSuccess);
        allocations[allocation_count].data = data;
        allocations[allocation_count++].size = b->size;
        b->offset = (uintptr_t)data - (uintptr_t)cuda->arena.data;
    }
    return status;
}

static QccStatus run_guarded(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                             QccError *error) {
    QccStatus status = qcc_cuda_backend.run(instance, inputs, outputs, error);
    for (int i = 0; status == QCC_OK && i < allocation_count; i++) {
        uint8_t guard[QCC_ALIGNMENT];
        assert_int_equal(cudaMemcpy(guard, allocations[i].data + allocations[i].size, sizeof guard,
                                    cudaMemcpyDeviceToHost),
                         cudaSuccess);
        if (guard[0] != GUARD || memcmp(guard, guard + 1, sizeof guard - 1) != 0)
            status = qcc_fail(error, QCC_DEVICE_FAILED, "a kernel wrote past a tensor of %zu bytes",
                              allocations[i].size);
    }
    return status;
}

static void destroy_guarded(QccInstance *instance) {
    free_allocations();
    qcc_cuda_backend.destroy(instance);
}

static QccBackend guarded_backend;

__attribute__((constructor)) static void guard_backend(void) {
    guarded_backend = qcc_cuda_backend;
    guarded_backend.place = place_apart;
    guarded_backend.run = run_guarded;
    guarded_backend.destroy = destroy_guarded;
}

const ExecutorDevice guarded_cuda_device = {&guarded_backend, find_kernel};

const ExecutorOptions kernel_settings[] = {{1, .provider = "own"},
                                           {.device = &guarded_cuda_device}};
const int kernel_setting_count = COUNT(kernel_settings);
