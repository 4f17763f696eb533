/* A model's device, and what it keeps there. */
#include "qcc/cuda.h"
#include "runtime/cuda/backend.h"
#include "runtime/error.h"

#include <stdio.h>

enum { LEAST_CAPABILITY = 61 };

typedef struct QccCudaUpload {
    void *data;
    struct QccCudaUpload *next;
} Upload;

static cudaError_t find_device(QccCudaModel *cuda) {
    int count, major = 0, minor = 0;
    const struct {
        enum cudaDeviceAttr attribute;
        int *value;
    } queries[] = {{cudaDevAttrComputeCapabilityMajor, &major},
                   {cudaDevAttrComputeCapabilityMinor, &minor},
                   {cudaDevAttrMultiProcessorCount, &cuda->device.multiprocessors},
                   {cudaDevAttrMaxSharedMemoryPerBlockOptin, &cuda->device.most_shared_bytes}};
    cudaError_t result = cudaGetDeviceCount(&count);
    if (!result)
        result = count ? cudaGetDevice(&cuda->index) : cudaErrorNoDevice;
    for (size_t i = 0; !result && i < sizeof queries / sizeof queries[0]; i++)
        result = cudaDeviceGetAttribute(queries[i].value, queries[i].attribute, cuda->index);
    cuda->device.capability = 10 * major + minor;
    return result;
}

/* The copy is waited for, so that any stream may use it. The legacy stream would not do: another
 * thread may be recording a graph. */
static cudaError_t upload(QccModel *model, const void *data, size_t bytes, void **copy) {
    QccCudaModel *cuda = model->device;
    Upload *entry = qcc_pool_alloc(&model->pool, sizeof *entry);
    cudaError_t result =
        entry ? cudaMalloc(&entry->data, bytes + QCC_ALIGNMENT) : cudaErrorMemoryAllocation;
    if (result)
        return result;
    entry->next = cuda->uploaded;
    cuda->uploaded = entry;
    *copy = entry->data;
    if (bytes)
        result = cudaMemcpyAsync(*copy, data, bytes, cudaMemcpyHostToDevice, cuda->uploads);
    return result ? result : cudaStreamSynchronize(cuda->uploads);
}

static cudaError_t upload_scales(QccModel *model, int index) {
    const QccScaleTable *host = &model->scales[index];
    size_t count = (size_t)model->program->scales[index].count;
    void *scale = NULL, *inverse = NULL, *zero_point = NULL;
    cudaError_t result = upload(model, host->scale, count * sizeof(float), &scale);
    if (!result)
        result = upload(model, host->inverse_scale, count * sizeof(float), &inverse);
    if (!result)
        result = upload(model, host->zero_point, count, &zero_point);
    ((QccCudaModel *)model->device)->scales[index] = (QccScaleTable){scale, inverse, zero_point};
    return result;
}

QccStatus qcc_cuda_open(QccModel *model, QccError *error) {
    QccCudaModel *cuda = qcc_pool_alloc(&model->pool, sizeof *cuda);
    if (cuda)
        cuda->scales = QCC_POOL_ARRAY(&model->pool, QccScaleTable, model->program->scales_count);
    if (!cuda || !cuda->scales)
        return qcc_fail(error, QCC_NO_MEMORY, "out of memory for the model");
    cudaError_t result = find_device(cuda);
    if (!result && cuda->device.capability < LEAST_CAPABILITY)
        return qcc_fail(error, QCC_NO_DEVICE,
                        "GPU %d is sm_%d, but qcc needs sm_%d or later; choose another "
                        "with CUDA_VISIBLE_DEVICES, or compile the model with --target cpu",
                        cuda->index, cuda->device.capability, LEAST_CAPABILITY);
    if (!result)
        result = cudaStreamCreateWithFlags(&cuda->uploads, cudaStreamNonBlocking);
    if (!result)
        model->device = cuda;
    for (int i = 0; !result && i < model->program->scales_count; i++)
        result = upload_scales(model, i);
    snprintf(cuda->name, sizeof cuda->name, "sm_%d", cuda->device.capability);
    model->isa_name = cuda->name;
    return qcc_cuda_status(result, error);
}

QccStatus qcc_cuda_keep(QccModel *model, const void *data, size_t bytes, void **copy,
                        QccError *error) {
    return qcc_cuda_status(upload(model, data, bytes, copy), error);
}

void qcc_cuda_close(QccModel *model) {
    QccCudaModel *cuda = model->device;
    int previous = qcc_cuda_enter(model);
    for (const Upload *entry = cuda->uploaded; entry; entry = entry->next)
        cudaFree(entry->data);
    cudaStreamDestroy(cuda->uploads);
    qcc_cuda_leave(model, previous);
}

/* If a device cannot be made current, the next call on one of the model's streams fails. */
int qcc_cuda_enter(const QccModel *model) {
    int previous = qcc_cuda_model_device(model);
    cudaGetDevice(&previous);
    cudaSetDevice(qcc_cuda_model_device(model));
    return previous;
}

void qcc_cuda_leave(const QccModel *model, int previous) {
    if (previous != qcc_cuda_model_device(model))
        cudaSetDevice(previous);
}

int qcc_cuda_model_device(const QccModel *model) {
    bool is_cuda = model && model->program->backend == &qcc_cuda_backend;
    return is_cuda ? ((const QccCudaModel *)model->device)->index : -1;
}

const QccCudaDevice *qcc_cuda_device(const QccCall *call) {
    return &((const QccCudaModel *)call->owner->model->device)->device;
}

void *qcc_cuda_upload(QccCall *call, const void *data, size_t bytes) {
    void *copy = NULL;
    cudaError_t result = upload(call->owner->model, data, bytes, &copy);
    return qcc_cuda_check(call, result) == QCC_OK ? copy : NULL;
}

QccCudaTensor qcc_cuda_tensor(const QccCall *call, const QccView *view) {
    const QccModel *model = call->owner->model;
    const QccProgram *program = model->program;
    QccCudaTensor tensor = {view->data, view->type, view->scale_count};
    if (view->scale_count) {
        int index = qcc_slot_tensor(call->owner->step, (int)(view - call->in));
        const QccCudaModel *cuda = model->device;
        QccScaleTable table = cuda->scales[program->tensors[index].scales - program->scales];
        tensor.scale = table.scale;
        tensor.inverse_scale = table.inverse_scale;
        tensor.zero_point = table.zero_point;
    }
    return tensor;
}
