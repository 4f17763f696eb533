#include "runtime/instance.h"

#include "runtime/error.h"
#include "runtime/host.h"

#include <stdlib.h>

enum { MAX_THREADS = 1024 };

static bool step_is_late(const QccInstance *instance, const QccStep *step) {
    const QccExtent *extents = instance->extents;
    bool late = false;
    for (int slot = 0; slot < qcc_slot_count(step); slot++) {
        int tensor = qcc_slot_tensor(step, slot);
        if (tensor != QCC_OMITTED)
            late |= qcc_any_late(extents, instance->program->tensors[tensor].shape,
                                 instance->program->tensors[tensor].rank);
    }
    for (int i = 0; i < step->param_count; i++)
        late |= qcc_any_late(extents, step->params[i].dims, step->params[i].count);
    for (int i = 0; i < step->check_count; i++)
        late |= qcc_any_late(extents, (QccDim[]){step->checks[i].a, step->checks[i].b}, 2);
    return late;
}

static bool set_up_step(QccInstance *instance, int index) {
    const QccStep *step = &instance->program->steps[index];
    QccStepState *state = &instance->steps[index];
    QccView *views = QCC_POOL_ARRAY(&instance->pool, QccView, qcc_slot_count(step));
    void *plan = qcc_pool_alloc(&instance->pool, step->kernel->plan_size);
    if (!views || !plan)
        return false;
    state->owner =
        (QccCallOwner){instance->model, step, instance->extents, &instance->failure, instance};
    qcc_call_init(&state->call, &state->owner, views);
    state->call.threads = instance->threads;
    state->call.packed = instance->model->packed[index];
    state->call.plan = plan;
    state->late = step_is_late(instance, step);
    instance->has_counts |= state->late;
    return true;
}

static bool set_up(QccInstance *instance, int threads) {
    const QccProgram *program = instance->program;
    QccPool *pool = &instance->pool;
    pool->chunk_size = 64 << 10;
    int cpus = threads == 1 ? 1 : qcc_host_cpus();
    instance->threads = threads ? threads : (int)qcc_min(cpus, MAX_THREADS);
    if (instance->threads > 1)
        instance->team = qcc_team_create(pool, instance->threads, instance->threads > cpus);
    instance->steps = QCC_POOL_ARRAY(pool, QccStepState, program->step_count);
    instance->extents = QCC_POOL_ARRAY(pool, QccExtent, program->expr_count);
    instance->ports = QCC_POOL_ARRAY(pool, void *, program->input_count + program->output_count);
    qcc_layout_init(&instance->layout, pool, program);
    if (pool->failed)
        return false;
    qcc_extents_evaluate(program, instance->extents);
    for (int i = 0; i < program->step_count; i++)
        if (!set_up_step(instance, i))
            return false;
    return true;
}

QccStatus qcc_instance_create(QccModel *model, int threads, QccInstance **instance,
                              QccError *error) {
    if (instance)
        *instance = NULL;
    if (!model || !instance)
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "making an instance needs a model and a place for the instance");
    if (threads < 0 || threads > MAX_THREADS)
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "the thread count is %d, but must be 1 to %d, or 0 for all CPUs", threads,
                        MAX_THREADS);
    const QccBackend *backend = model->program->backend;
    QccInstance *made = calloc(1, sizeof *made);
    if (made) {
        made->model = model;
        made->program = model->program;
    }
    if (!made || !set_up(made, backend ? 1 : threads)) {
        qcc_instance_free(made);
        return qcc_fail(error, QCC_NO_MEMORY, "out of memory for the instance");
    }
    QccStatus status = backend ? backend->create(made, error) : QCC_OK;
    if (status == QCC_OK)
        *instance = made;
    else
        qcc_instance_free(made);
    return status;
}

int qcc_instance_threads(const QccInstance *instance) {
    return instance ? instance->threads : 0;
}

void qcc_instance_free(QccInstance *instance) {
    if (!instance)
        return;
    if (instance->device)
        instance->program->backend->destroy(instance);
    qcc_block_free(&instance->arena);
    qcc_block_free(&instance->work);
    qcc_pool_free(&instance->pool);
    free(instance);
}

void qcc_profile_enable(QccInstance *instance, int enabled) {
    if (instance)
        instance->profiling = enabled;
}

int qcc_profile_count(const QccInstance *instance) {
    return instance ? instance->program->step_count : 0;
}

QccStepProfile qcc_profile_step(const QccInstance *instance, int index) {
    if (index < 0 || index >= qcc_profile_count(instance))
        return (QccStepProfile){"", "", ""};
    const QccStepState *state = &instance->steps[index];
    const QccStep *step = state->owner.step;
    return (QccStepProfile){step->name, step->kernel->name,
                            state->call.algorithm ? state->call.algorithm : "", state->call.macs,
                            state->seconds};
}
