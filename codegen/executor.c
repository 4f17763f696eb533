#include "codegen/executor.h"

#include "codegen/schedule.h"
#include "runtime/instance.h"

#include <string.h>

struct Executor {
    Arena *arena; /* holds this struct too */
    const Schedule *schedule;
    QccModel *model;
    QccInstance *instance;
    ExecutorWatch *watch;
    void *context;
    bool *skipped; /* for each step */
};

static void watch_result(void *context, int tensor, const QccView *view) {
    const Executor *executor = context;
    const Value *v = executor->schedule->values.items[tensor];
    Tensor t = {
        .elem = v->type.elem, .rank = view->rank, .quant = v->type.quant, .data = view->data};
    memcpy(t.shape, view->shape, sizeof t.shape);
    executor->watch(executor->context, v, &t);
}

const QccProgram *executor_program(Arena *arena, const QccProgram *cpu,
                                   const ExecutorDevice *device) {
    if (!device)
        return cpu;
    QccProgram *program = arena_copy(arena, cpu, sizeof *cpu);
    QccStep *steps = NEW_ARRAY(arena, QccStep, cpu->step_count);
    for (int i = 0; i < cpu->step_count; i++) {
        steps[i] = cpu->steps[i];
        steps[i].kernel = device->find_kernel(steps[i].kernel->name);
    }
    program->steps = steps;
    program->backend = device->backend;
    return program;
}

static bool load(Executor *executor, const ExecutorOptions *options, Diag *diag) {
    const Schedule *schedule = executor->schedule;
    QccWeights weights = {.pieces = schedule->pieces.items, .piece_count = schedule->pieces.count};
    QccError error;
    if (qcc_model_create(executor_program(executor->arena, &schedule->program, options->device),
                         &weights, options->isa, options->provider, &executor->model,
                         &error) != QCC_OK ||
        qcc_instance_create(executor->model, options->threads, &executor->instance, &error) !=
            QCC_OK)
        return diag_error(diag, "%s", error.message);
    executor->watch = options->watch;
    executor->context = options->context;
    executor->instance->watch = options->watch ? watch_result : NULL;
    executor->instance->watch_context = executor;
    return true;
}

Executor *executor_create(const Graph *g, const ExecutorOptions *options, Diag *diag) {
    Arena *arena = arena_create();
    Executor *executor = NEW(arena, Executor);
    executor->arena = arena;
    executor->schedule = schedule_graph(arena, g, NULL, diag);
    if (executor->schedule && load(executor, options ? options : &(ExecutorOptions){0}, diag))
        return executor;
    executor_free(executor);
    return NULL;
}

static bool convert_input(QccPort port, const Tensor *in, QccTensor *input, Diag *diag) {
    *input = (QccTensor){.data = in->data, .rank = in->rank};
    memcpy(input->shape, in->shape, sizeof input->shape);
    return (QccType)in->elem == port.type ||
           diag_error(diag, "input '%s' is %s, but must be %s", port.name, elem_names[in->elem],
                      elem_names[port.type]);
}

bool executor_run(Executor *executor, Arena *arena, const Tensor *in, Tensor *out, Diag *diag) {
    const QccProgram *program = &executor->schedule->program;
    QccTensor *inputs = NEW_ARRAY(arena, QccTensor, program->input_count);
    QccTensor *outputs = NEW_ARRAY(arena, QccTensor, program->output_count);
    for (int i = 0; i < program->input_count; i++)
        if (!convert_input(qcc_input(program, i), &in[i], &inputs[i], diag))
            return false;
    QccError error;
    if (qcc_prepare(executor->instance, inputs, outputs, &error) != QCC_OK)
        return diag_error(diag, "%s", error.message);
    for (int i = 0; i < program->output_count; i++) {
        Elem elem = (Elem)qcc_output(program, i).type;
        out[i] = tensor_create(arena, elem, outputs[i].rank, outputs[i].shape);
        outputs[i].data = out[i].data;
    }
    for (int i = 0; executor->watch && i < program->input_count; i++)
        executor->watch(executor->context,
                        executor->schedule->values.items[program->inputs[i].tensor], &in[i]);
    if (qcc_run(executor->instance, inputs, outputs, &error) != QCC_OK)
        return diag_error(diag, "%s", error.message);
    for (int i = 0; i < program->output_count; i++)
        memcpy(out[i].shape, outputs[i].shape, sizeof out[i].shape);
    return true;
}

void executor_skip(Executor *executor, const bool *skipped) {
    int steps = executor->schedule->nodes.count;
    if (!executor->skipped)
        executor->skipped = NEW_ARRAY(executor->arena, bool, steps);
    for (int i = 0; i < steps; i++)
        executor->skipped[i] = skipped[executor->schedule->nodes.items[i]->id];
    executor->instance->skipped = executor->skipped;
}

const char *executor_algorithm(const Executor *executor, const Node *n) {
    int step = executor->schedule->nodes.count - 1;
    while (step >= 0 && executor->schedule->nodes.items[step] != n)
        step--;
    return qcc_profile_step(executor->instance, step).algorithm;
}

void executor_free(Executor *executor) {
    if (!executor)
        return;
    qcc_instance_free(executor->instance);
    qcc_model_free(executor->model);
    arena_free(executor->arena);
}
