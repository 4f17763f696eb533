/* Running: binds the caller's memory, walks the steps' phases, and delivers the outputs. */
#include "runtime/error.h"
#include "runtime/instance.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

/* An input, or an output if the index is past the inputs. */
typedef struct {
    const char *role, *name;
    const QccTensorDesc *desc;
    const QccTensor *given;
    size_t elements; /* the most that a run reads or writes */
} Port;

typedef struct {
    QccInstance *instance;
    const QccTensor *inputs;
    QccTensor *outputs;
    int step, phase; /* the next; phase is -1 before a step has begun */
    double started;
} Run;

static Port port_at(const Run *run, int index) {
    const QccProgram *program = run->instance->program;
    int output = index - program->input_count;
    const QccPortDesc *port = output < 0 ? &program->inputs[index] : &program->outputs[output];
    const QccTensorDesc *desc = &program->tensors[port->tensor];
    int64_t shape[QCC_MAX_RANK];
    return (Port){output < 0 ? "input" : "output", port->name, desc,
                  output < 0 ? &run->inputs[index] : &run->outputs[output],
                  (size_t)qcc_shape_bound(run->instance->extents, desc, shape)};
}

static bool overlap(const Port *a, const Port *b) {
    uintptr_t p = (uintptr_t)a->given->data, q = (uintptr_t)b->given->data;
    return a->elements && b->elements && p < q + b->elements * qcc_type_size(b->desc->type) &&
           q < p + a->elements * qcc_type_size(a->desc->type);
}

static QccStatus check_memory(const Run *run, int index, QccError *error) {
    Port port = port_at(run, index);
    if (port.elements && !port.given->data)
        return qcc_fail(error, QCC_BAD_ARGUMENT, "%s '%.100s' has no data", port.role, port.name);
    if ((uintptr_t)port.given->data % qcc_type_size(port.desc->type))
        return qcc_fail(error, QCC_BAD_ARGUMENT, "%s '%.100s' is not aligned to %zu bytes",
                        port.role, port.name, qcc_type_size(port.desc->type));
    for (int i = 0; index >= run->instance->program->input_count && i < index; i++) {
        Port other = port_at(run, i);
        if (overlap(&port, &other))
            return qcc_fail(error, QCC_BAD_ARGUMENT,
                            "output '%.100s' overlaps %s '%.100s'; give it memory of its own",
                            port.name, other.role, other.name);
    }
    return QCC_OK;
}

static void *tensor_data(const QccInstance *instance, int tensor) {
    const QccBuffer *b = &instance->layout.buffers[instance->layout.buffer_of[tensor]];
    if (b->home == QCC_IN_MODEL)
        return instance->model->constants[b->index];
    /* The caller may give NULL for an empty tensor, but kernels expect an address. */
    if (b->home == QCC_IN_ARENA || !b->size)
        return instance->arena.data + b->offset;
    return instance
        ->ports[b->index + (b->home == QCC_IN_OUTPUT ? instance->program->input_count : 0)];
}

static void bind_views(QccInstance *instance) {
    for (int i = 0; i < instance->program->step_count; i++) {
        const QccStep *step = &instance->program->steps[i];
        for (int slot = 0; slot < qcc_slot_count(step); slot++)
            if (qcc_slot_tensor(step, slot) != QCC_OMITTED)
                instance->steps[i].call.in[slot].data =
                    tensor_data(instance, qcc_slot_tensor(step, slot));
    }
    instance->bound = true;
}

static QccStatus bind_ports(const Run *run, QccError *error) {
    QccInstance *instance = run->instance;
    int inputs = instance->program->input_count, count = inputs + instance->program->output_count;
    for (int i = 0; i < count; i++) {
        Port port = port_at(run, i);
        if (i >= inputs && port.given->capacity < port.elements)
            return qcc_fail(error, QCC_BAD_ARGUMENT,
                            "output '%.100s' has a capacity of %zu elements, but needs %zu; "
                            "qcc_prepare tells the sizes",
                            port.name, port.given->capacity, port.elements);
        instance->bound &= instance->ports[i] == port.given->data;
        instance->ports[i] = port.given->data;
    }
    if (instance->bound)
        return QCC_OK;
    for (int i = 0; i < count; i++) {
        QccStatus status = check_memory(run, i, error);
        if (status != QCC_OK)
            return status;
    }
    if (!instance->device)
        bind_views(instance);
    return QCC_OK;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void begin_step(Run *run, QccStepState *state) {
    QccInstance *instance = run->instance;
    if (instance->profiling)
        run->started = now();
    if (state->late)
        qcc_plan_late_step(instance, state);
    /* An idle store would still take the line from the other threads' caches. */
    if (state->call.shared != instance->work.data)
        state->call.shared = instance->work.data;
    run->phase = instance->skipped && instance->skipped[run->step] ? QCC_MAX_PHASES : 0;
}

bool qcc_record_count(QccInstance *instance, QccCall *call) {
    QccExtent *count = &instance->extents[QCC_EXPR(call->owner->step->count)];
    if (call->count < 0 || call->count > count->value) {
        qcc_call_fail(call, QCC_BAD_DATA, "found %" PRId64 " results, but has room for %" PRId64,
                      call->count, count->value);
        return false;
    }
    *count = (QccExtent){.value = call->count, .given = true};
    qcc_extents_evaluate(instance->program, instance->extents);
    return true;
}

static void show_results(const QccInstance *instance, const QccCall *call) {
    for (int i = 0; i < call->out_count; i++) {
        int tensor = call->owner->step->out[i];
        QccView view = call->out[i];
        qcc_shape_now(instance->extents, &instance->program->tensors[tensor], view.shape);
        if (view.present)
            instance->watch(instance->watch_context, tensor, &view);
    }
}

static void end_step(Run *run, QccStepState *state) {
    QccInstance *instance = run->instance;
    if (state->late && state->owner.step->count && !qcc_record_count(instance, &state->call))
        return;
    if (instance->profiling)
        state->seconds = now() - run->started;
    if (instance->watch)
        show_results(instance, &state->call);
    run->step++;
    run->phase = -1;
}

static QccTasks tasks_of(QccStepState *state, int phase) {
    if (!state)
        return (QccTasks){0};
    return (QccTasks){state->owner.step->kernel, &state->call, phase, state->backwards != phase % 2,
                      state->call.tasks[phase]};
}

static bool next_phase(void *context, QccPhase *phase) {
    Run *run = context;
    QccInstance *instance = run->instance;
    while (run->step < instance->program->step_count &&
           atomic_load_explicit(&instance->failure.status, memory_order_relaxed) == QCC_OK) {
        QccStepState *state = &instance->steps[run->step];
        if (run->phase < 0) {
            begin_step(run, state);
        } else if (run->phase == QCC_MAX_PHASES) {
            end_step(run, state);
        } else if (state->call.tasks[run->phase++] > 0) {
            *phase = (QccPhase){.now = tasks_of(state, run->phase - 1),
                                .later = tasks_of(state->next_with_weights, 0),
                                .scratch = instance->work.data + instance->shared_size,
                                .scratch_stride = instance->scratch_size};
            return true;
        }
    }
    return false;
}

static void deliver_outputs(const QccInstance *instance, QccTensor *outputs) {
    const QccProgram *program = instance->program;
    for (int i = 0; i < program->output_count; i++) {
        const QccTensorDesc *t = &program->tensors[program->outputs[i].tensor];
        const void *data = tensor_data(instance, program->outputs[i].tensor);
        int64_t elements = qcc_shape_now(instance->extents, t, outputs[i].shape);
        outputs[i].rank = t->rank;
        if (elements > 0 && data != outputs[i].data)
            memcpy(outputs[i].data, data, (size_t)elements * qcc_type_size(t->type));
    }
}

static QccStatus check_and_plan(QccInstance *instance, const QccTensor *inputs,
                                const QccTensor *outputs, QccError *error) {
    if (instance && (inputs || !instance->program->input_count) &&
        (outputs || !instance->program->output_count))
        return (instance->device ? instance->program->backend->plan : qcc_plan)(instance, inputs,
                                                                                error);
    qcc_fail(error, QCC_BAD_ARGUMENT, "a run needs an instance, inputs and outputs");
    return QCC_BAD_ARGUMENT;
}

QccStatus qcc_prepare(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                      QccError *error) {
    QccStatus status = check_and_plan(instance, inputs, outputs, error);
    for (int i = 0; status == QCC_OK && i < instance->program->output_count; i++) {
        const QccTensorDesc *t = &instance->program->tensors[instance->program->outputs[i].tensor];
        outputs[i].rank = t->rank;
        outputs[i].capacity = (size_t)qcc_shape_bound(instance->extents, t, outputs[i].shape);
    }
    return status;
}

QccStatus qcc_run(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                  QccError *error) {
    Run run = {.instance = instance, .inputs = inputs, .outputs = outputs, .phase = -1};
    QccStatus status = check_and_plan(instance, inputs, outputs, error);
    if (status == QCC_OK)
        status = bind_ports(&run, error);
    if (status != QCC_OK)
        return status;
    if (instance->device)
        return instance->program->backend->run(instance, inputs, outputs, error);
    qcc_team_run(instance->parallel ? instance->team : NULL, next_phase, &run);
    status = qcc_failure_take(&instance->failure, error);
    if (status == QCC_OK)
        deliver_outputs(instance, outputs);
    return status;
}
