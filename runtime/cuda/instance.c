/* An instance's streams and device memory, and the table of the backend's functions. */
#include "qcc/cuda.h"
#include "runtime/cuda/backend.h"
#include "runtime/error.h"

static cudaError_t make_streams_and_findings(QccCudaInstance *cuda) {
    cudaError_t result = cudaStreamCreateWithFlags(&cuda->own_stream, cudaStreamDefault);
    cuda->context.stream = cuda->own_stream;
    /* The caller's stream may be one that cannot record, or whose recording stops others. */
    if (!result)
        result = cudaStreamCreateWithFlags(&cuda->recording_stream, cudaStreamNonBlocking);
    if (!result)
        result = cudaMalloc((void **)&cuda->findings, sizeof *cuda->findings);
    if (!result)
        result = cudaMemsetAsync(cuda->findings, 0, sizeof *cuda->findings, cuda->recording_stream);
    return result ? result : cudaStreamSynchronize(cuda->recording_stream);
}

static QccStatus create(QccInstance *instance, QccError *error) {
    const QccProgram *program = instance->program;
    QccCudaInstance *cuda = qcc_pool_alloc(&instance->pool, sizeof *cuda);
    for (int i = 0; cuda && i < QCC_CUDA_GRAPHS; i++)
        cuda->graphs[i].shapes =
            QCC_POOL_ARRAY(&instance->pool, int64_t, program->input_count * QCC_MAX_RANK);
    if (cuda)
        cuda->events = QCC_POOL_ARRAY(&instance->pool, cudaEvent_t, 2 * program->step_count);
    if (!cuda || instance->pool.failed)
        return qcc_fail(error, QCC_NO_MEMORY, "out of memory for the instance");
    instance->device = cuda;
    int previous = qcc_cuda_enter(instance->model);
    QccStatus status = qcc_cuda_status(make_streams_and_findings(cuda), error);
    qcc_cuda_leave(instance->model, previous);
    return status;
}

static void destroy(QccInstance *instance) {
    QccCudaInstance *cuda = instance->device;
    int previous = qcc_cuda_enter(instance->model);
    qcc_cuda_graphs_forget(cuda);
    if (cuda->context.blas)
        cuda->context.free_blas(cuda->context.blas);
    for (int i = 0; i < 2 * instance->program->step_count; i++)
        if (cuda->events[i])
            cudaEventDestroy(cuda->events[i]);
    cudaFree(cuda->arena.data);
    cudaFree(cuda->work.data);
    cudaFree(cuda->findings);
    if (cuda->recording_stream)
        cudaStreamDestroy(cuda->recording_stream);
    if (cuda->own_stream)
        cudaStreamDestroy(cuda->own_stream);
    qcc_cuda_leave(instance->model, previous);
}

QccStatus qcc_cuda_reserve(QccCudaInstance *cuda, QccCudaBlock *block, size_t size,
                           QccError *error) {
    if (block->data && size <= block->size)
        return QCC_OK;
    qcc_cuda_graphs_forget(cuda);
    cudaFree(block->data);
    *block = (QccCudaBlock){0};
    void *data = NULL;
    QccStatus status = qcc_cuda_status(cudaMalloc(&data, size + QCC_ALIGNMENT), error);
    if (status == QCC_NO_MEMORY)
        return qcc_fail(error, status, "out of GPU memory: inputs of these shapes need %zu bytes",
                        size);
    if (status == QCC_OK)
        *block = (QccCudaBlock){data, size};
    return status;
}

void *qcc_cuda_address(const QccInstance *instance, int tensor) {
    const QccBuffer *b = &instance->layout.buffers[instance->layout.buffer_of[tensor]];
    const QccCudaInstance *cuda = instance->device;
    return b->home == QCC_IN_MODEL ? instance->model->constants[b->index]
                                   : cuda->arena.data + b->offset;
}

static QccStatus check_sizes(const QccInstance *instance, QccError *error) {
    for (int i = 0; i < instance->program->tensor_count; i++) {
        const QccTensorDesc *t = &instance->program->tensors[i];
        int64_t shape[QCC_MAX_RANK];
        if (qcc_shape_bound(instance->extents, t, shape) > INT32_MAX)
            return qcc_fail(error, QCC_BAD_SHAPE,
                            "these inputs make a tensor of shape %s, but on a GPU one has at most "
                            "%d elements; use a smaller batch",
                            qcc_shape_text(t->rank, shape).text, INT32_MAX);
    }
    return QCC_OK;
}

/* Inputs and outputs get places of their own, so that a graph holds no address of the caller's. */
static size_t place_ports(QccLayout *layout) {
    size_t size = layout->arena_size;
    for (QccBuffer *b = layout->buffers; b < layout->buffers + layout->buffer_count; b++)
        if (b->home == QCC_IN_INPUT || b->home == QCC_IN_OUTPUT) {
            b->offset = size;
            size += qcc_align(b->size);
        }
    return size;
}

static QccStatus place(QccInstance *instance, QccError *error) {
    QccCudaInstance *cuda = instance->device;
    QccStatus status = check_sizes(instance, error);
    if (status == QCC_OK)
        status = qcc_cuda_reserve(cuda, &cuda->arena, place_ports(&instance->layout), error);
    if (status == QCC_OK)
        status = qcc_cuda_reserve(cuda, &cuda->work, instance->shared_size, error);
    return status;
}

static QccStatus plan(QccInstance *instance, const QccTensor *inputs, QccError *error) {
    int previous = qcc_cuda_enter(instance->model);
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaStream_t stream = ((const QccCudaInstance *)instance->device)->context.stream;
    QccStatus status = qcc_cuda_status(cudaStreamIsCapturing(stream, &capture), error);
    if (status == QCC_OK && capture != cudaStreamCaptureStatusNone)
        status = qcc_fail(error, QCC_BAD_ARGUMENT,
                          "the stream is being captured, but a run has to wait for it");
    if (status == QCC_OK)
        status = qcc_plan(instance, inputs, error);
    qcc_cuda_leave(instance->model, previous);
    return status;
}

const QccBackend qcc_cuda_backend = {.open = qcc_cuda_open,
                                     .keep = qcc_cuda_keep,
                                     .close = qcc_cuda_close,
                                     .create = create,
                                     .plan = plan,
                                     .place = place,
                                     .run = qcc_cuda_run,
                                     .destroy = destroy};

QccStatus qcc_cuda_set_stream(QccInstance *instance, cudaStream_t stream, QccError *error) {
    if (!instance || instance->program->backend != &qcc_cuda_backend)
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "a stream needs an instance of a model compiled with --target cuda");
    ((QccCudaInstance *)instance->device)->context.stream = stream;
    return QCC_OK;
}

QccCudaContext *qcc_cuda_context(const QccCall *call) {
    return &((QccCudaInstance *)call->owner->instance->device)->context;
}

QccCudaReport qcc_cuda_report(QccCall *call) {
    const QccInstance *instance = call->owner->instance;
    QccCudaInstance *cuda = instance->device;
    cuda->reports = true;
    return (QccCudaReport){cuda->findings, (int)(call->owner->step - instance->program->steps) + 1};
}
