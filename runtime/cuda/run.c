/* A run: copies the inputs in, launches the steps, copies the outputs out, and waits. */
#include "runtime/cuda/backend.h"
#include "runtime/error.h"
#include "runtime/ops/layer.h"
#include "runtime/ops/movement.h"

static bool has_failed(QccInstance *instance) {
    return atomic_load(&instance->failure.status) != QCC_OK;
}

/* Keeps the first failure in the instance. */
static bool check(QccInstance *instance, cudaError_t result) {
    if (has_failed(instance))
        qcc_cuda_status(result, NULL);
    else
        atomic_store(&instance->failure.status, qcc_cuda_status(result, &instance->failure.error));
    return !has_failed(instance);
}

static cudaStream_t stream_of(const QccInstance *instance) {
    return ((const QccCudaInstance *)instance->device)->context.stream;
}

/* Addresses are unified, so CUDA can tell where each side is. */
static void copy(QccInstance *instance, void *to, const void *from, size_t bytes) {
    if (bytes && !has_failed(instance))
        check(instance, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(instance)));
}

static size_t tensor_bytes(const QccInstance *instance, int tensor, int64_t *shape) {
    const QccTensorDesc *t = &instance->program->tensors[tensor];
    return (size_t)qcc_shape_now(instance->extents, t, shape) * qcc_type_size(t->type);
}

static void mark_time(QccInstance *instance, int index) {
    cudaEvent_t *event = &((QccCudaInstance *)instance->device)->events[index];
    if (instance->profiling && (*event || check(instance, cudaEventCreate(event))))
        check(instance, cudaEventRecord(*event, stream_of(instance)));
}

static void read_times(QccInstance *instance) {
    const cudaEvent_t *event = ((const QccCudaInstance *)instance->device)->events;
    for (int i = 0; i < instance->program->step_count && !has_failed(instance); i++, event += 2) {
        float milliseconds = 0;
        check(instance, cudaEventElapsedTime(&milliseconds, event[0], event[1]));
        instance->steps[i].seconds = milliseconds * 1e-3;
    }
}

static void launch_step(QccInstance *instance, int index) {
    const QccStep *step = &instance->program->steps[index];
    QccCall *call = &instance->steps[index].call;
    for (int slot = 0; slot < qcc_slot_count(step); slot++)
        if (qcc_slot_tensor(step, slot) != QCC_OMITTED)
            call->in[slot].data = qcc_cuda_address(instance, qcc_slot_tensor(step, slot));
    call->shared = ((const QccCudaInstance *)instance->device)->work.data;
    mark_time(instance, 2 * index);
    if (call->tasks[0])
        step->kernel->launch(call);
    mark_time(instance, 2 * index + 1);
}

/* The steps whose shapes follow from those of the inputs, up to the first that is late. */
static int early_steps(const QccInstance *instance) {
    int count = 0;
    while (count < instance->program->step_count && !instance->steps[count].late)
        count++;
    return count;
}

static void launch_early_steps(QccInstance *instance) {
    for (int i = 0, count = early_steps(instance); i < count && !has_failed(instance); i++)
        launch_step(instance, i);
}

/* Shapes that come once are not worth a graph, and their run loads the kernels and warms up
 * cuBLAS, which recording would not allow. */
static void run_early_steps(QccInstance *instance, const QccTensor *inputs) {
    bool is_new = true;
    QccCudaGraph *graph =
        instance->profiling ? NULL : qcc_cuda_graph_find(instance, inputs, &is_new);
    if (!is_new && !graph->recorded)
        qcc_cuda_graph_record(instance, graph, launch_early_steps);
    if (graph && graph->exec)
        check(instance, cudaGraphLaunch(graph->exec, stream_of(instance)));
    else
        launch_early_steps(instance);
}

static void explain_bad_data(QccInstance *instance, const QccCudaFindings *found) {
    QccCall *call = &instance->steps[found->failed_step - 1].call;
    if (found->extent < 0)
        qcc_refuse_length(call, found->value);
    else
        qcc_refuse_index(call, found->value, found->extent);
}

/* Waits even after a failure, since queued copies use the caller's memory. Returns the count that
 * a kernel found last. */
static int64_t wait_for_findings(QccInstance *instance) {
    QccCudaInstance *cuda = instance->device;
    QccCudaFindings found = {0};
    if (cuda->reports)
        copy(instance, &found, cuda->findings, sizeof found);
    if (check(instance, cudaStreamSynchronize(stream_of(instance))) && found.failed_step)
        explain_bad_data(instance, &found);
    if (has_failed(instance) &&
        !cudaMemsetAsync(cuda->findings, 0, sizeof found, stream_of(instance)))
        check(instance, cudaStreamSynchronize(stream_of(instance)));
    return found.count;
}

static void run_late_step(QccInstance *instance, int index) {
    QccCudaInstance *cuda = instance->device;
    QccStepState *state = &instance->steps[index];
    if (qcc_plan_late_step(instance, state) != QCC_OK)
        return;
    /* Only a kernel that wants more for a count below its bound makes this grow. */
    if (instance->shared_size > cuda->work.size) {
        wait_for_findings(instance);
        QccError error;
        QccStatus status = qcc_cuda_reserve(cuda, &cuda->work, instance->shared_size, &error);
        instance->planned = status == QCC_OK;
        if (status != QCC_OK)
            qcc_call_fail(&state->call, status, "%s", error.message);
    }
    if (!has_failed(instance))
        launch_step(instance, index);
    if (state->owner.step->count && state->call.tasks[0])
        state->call.count = wait_for_findings(instance);
    if (state->owner.step->count && !has_failed(instance))
        qcc_record_count(instance, &state->call);
}

static void run_steps(QccInstance *instance, const QccTensor *inputs) {
    if (!has_failed(instance))
        run_early_steps(instance, inputs);
    for (int i = early_steps(instance); i < instance->program->step_count && !has_failed(instance);
         i++)
        if (instance->steps[i].late)
            run_late_step(instance, i);
        else
            launch_step(instance, i);
}

static QccStatus run(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                     QccError *error) {
    const QccProgram *program = instance->program;
    int64_t shape[QCC_MAX_RANK];
    for (int i = 0; i < program->input_count; i++) {
        int tensor = program->inputs[i].tensor;
        copy(instance, qcc_cuda_address(instance, tensor), inputs[i].data,
             tensor_bytes(instance, tensor, shape));
    }
    run_steps(instance, inputs);
    for (int i = 0; i < program->output_count && !has_failed(instance); i++) {
        int tensor = program->outputs[i].tensor;
        outputs[i].rank = program->tensors[tensor].rank;
        copy(instance, outputs[i].data, qcc_cuda_address(instance, tensor),
             tensor_bytes(instance, tensor, outputs[i].shape));
    }
    wait_for_findings(instance);
    if (instance->profiling)
        read_times(instance);
    return qcc_failure_take(&instance->failure, error);
}

QccStatus qcc_cuda_run(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                       QccError *error) {
    int previous = qcc_cuda_enter(instance->model);
    QccStatus status = run(instance, inputs, outputs, error);
    qcc_cuda_leave(instance->model, previous);
    return status;
}
