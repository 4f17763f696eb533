/* Planning: from the inputs' shapes to each step's shapes, tasks and memory. */
#include "runtime/error.h"
#include "runtime/instance.h"

#include <inttypes.h>
#include <string.h>

static const QccTensorDesc *input_desc(const QccProgram *program, int index) {
    return &program->tensors[program->inputs[index].tensor];
}

static bool plan_fits(const QccInstance *instance, const QccTensor *inputs) {
    for (int i = 0; instance->planned && i < instance->program->input_count; i++) {
        const QccTensorDesc *t = input_desc(instance->program, i);
        if (inputs[i].rank != t->rank)
            return false;
        for (int axis = 0; axis < t->rank; axis++)
            if (inputs[i].shape[axis] != qcc_extent(instance->extents, t->shape[axis]).value)
                return false;
    }
    return instance->planned;
}

/* The name of the input that first has a symbol. */
static const char *symbol_source(const QccProgram *program, QccDim symbol) {
    for (int i = 0; i < program->input_count; i++)
        for (int axis = 0; axis < input_desc(program, i)->rank; axis++)
            if (input_desc(program, i)->shape[axis] == symbol)
                return program->inputs[i].name;
    return "";
}

#define BAD_EXTENT(format, ...)                                                                    \
    qcc_fail(error, QCC_BAD_SHAPE,                                                                 \
             "input '%.100s' has shape %s: axis %d is %" PRId64 ", but must be " format,           \
             program->inputs[index].name, qcc_shape_text(given->rank, given->shape).text, axis,    \
             value, __VA_ARGS__)

static QccStatus bind_extent(QccInstance *instance, int index, const QccTensor *given, int axis,
                             QccError *error) {
    const QccProgram *program = instance->program;
    QccDim dim = input_desc(program, index)->shape[axis];
    int64_t value = given->shape[axis];
    if (dim >= 0)
        return value == dim ? QCC_OK : BAD_EXTENT("%" PRId64, dim);
    QccExtent *symbol = &instance->extents[QCC_EXPR(dim)];
    if (value < 1 || value > INT32_MAX)
        return BAD_EXTENT("1 to %d", INT32_MAX);
    if (symbol->given && symbol->value != value)
        return BAD_EXTENT("%" PRId64 ", which '%.50s' is in input '%.100s'", symbol->value,
                          program->exprs[QCC_EXPR(dim)].name, symbol_source(program, dim));
    *symbol = (QccExtent){.value = value, .given = true};
    return QCC_OK;
}

static QccStatus bind_input(QccInstance *instance, int index, const QccTensor *given,
                            QccError *error) {
    const QccTensorDesc *t = input_desc(instance->program, index);
    const char *name = instance->program->inputs[index].name;
    if (given->rank != t->rank)
        return qcc_fail(error, QCC_BAD_SHAPE, "input '%.100s' has rank %d, but must have rank %d",
                        name, given->rank, t->rank);
    for (int axis = 0; axis < t->rank; axis++) {
        QccStatus status = bind_extent(instance, index, given, axis, error);
        if (status != QCC_OK)
            return status;
    }
    int64_t shape[QCC_MAX_RANK];
    if (qcc_shape_now(instance->extents, t, shape) < 0)
        return qcc_fail(error, QCC_BAD_SHAPE, "input '%.100s' has shape %s, which is too large",
                        name, qcc_shape_text(t->rank, shape).text);
    return QCC_OK;
}

static QccStatus run_check(QccCall *call, const QccCheck *check) {
    QccExtent a = qcc_extent(call->owner->extents, check->a);
    QccExtent b = qcc_extent(call->owner->extents, check->b);
    if (a.invalid || b.invalid)
        return qcc_call_fail(call, QCC_BAD_SHAPE, "%s overflows or divides by zero", check->what);
    bool at_least = check->kind == QCC_CHECK_AT_LEAST;
    bool or_one = check->kind == QCC_CHECK_EQUAL_OR_ONE;
    if (a.value == b.value || (at_least && a.value > b.value) || (or_one && a.value == 1))
        return QCC_OK;
    return qcc_call_fail(call, QCC_BAD_SHAPE, "%s is %" PRId64 ", but must be %s%" PRId64 "%s",
                         check->what, a.value, at_least ? "at least " : "", b.value,
                         or_one && b.value != 1 ? " or 1" : "");
}

static QccStatus check_param(QccCall *call, const QccParam *param) {
    for (int i = 0; param->dims && i < param->count; i++)
        if (qcc_extent(call->owner->extents, param->dims[i]).invalid)
            return qcc_call_fail(call, QCC_BAD_SHAPE, "'%s' overflows or divides by zero",
                                 param->name);
    return QCC_OK;
}

static QccStatus impossible_shape(QccCall *call, int rank, const int64_t *shape) {
    return qcc_call_fail(call, QCC_BAD_SHAPE, "cannot make a tensor of shape %s",
                         qcc_shape_text(rank, shape).text);
}

static QccStatus shape_step(const QccProgram *program, QccCall *call) {
    const QccStep *step = call->owner->step;
    QccStatus status = QCC_OK;
    for (int i = 0; status == QCC_OK && i < step->check_count; i++)
        status = run_check(call, &step->checks[i]);
    for (int i = 0; status == QCC_OK && i < step->param_count; i++)
        status = check_param(call, &step->params[i]);
    for (int slot = 0; status == QCC_OK && slot < qcc_slot_count(step); slot++) {
        int tensor = qcc_slot_tensor(step, slot);
        QccView *view = &call->in[slot];
        if (tensor != QCC_OMITTED &&
            qcc_shape_now(call->owner->extents, &program->tensors[tensor], view->shape) < 0)
            status = impossible_shape(call, view->rank, view->shape);
    }
    return status;
}

static QccStatus check_bounds(const QccProgram *program, QccCall *call) {
    const QccStep *step = call->owner->step;
    int64_t shape[QCC_MAX_RANK];
    for (int i = 0; i < step->out_count; i++)
        if (qcc_shape_bound(call->owner->extents, &program->tensors[step->out[i]], shape) < 0)
            return impossible_shape(call, call->out[i].rank, shape);
    return QCC_OK;
}

static bool has_work(const QccCall *call) {
    for (int i = 0; i < call->out_count; i++)
        if (qcc_view_elements(&call->out[i]) > 0)
            return true;
    return false;
}

static QccStatus call_plan(QccInstance *instance, QccCall *call) {
    const QccKernel *kernel = call->owner->step->kernel;
    call->tasks[0] = kernel->launch != NULL;
    QccStatus status = kernel->plan ? kernel->plan(call) : QCC_OK;
    for (int i = 0; status == QCC_OK && i < QCC_MAX_PHASES; i++) {
        instance->parallel |= call->tasks[i] > 1;
        if (call->tasks[i] > QCC_MAX_TASKS)
            status = qcc_call_fail(call, QCC_BAD_SHAPE, "is too large to run");
    }
    if (call->scratch_bytes > SIZE_MAX >> 16 || call->shared_bytes > SIZE_MAX >> 16)
        status = QCC_NO_MEMORY;
    return qcc_call_outcome(call, status);
}

static QccStatus plan_step(QccInstance *instance, QccCall *call) {
    memset(call->tasks, 0, sizeof call->tasks);
    call->scratch_bytes = call->shared_bytes = 0;
    call->macs = call->count = 0;
    bool is_view = qcc_step_is_view(instance->program, call->owner->step);
    call->algorithm = is_view ? "view" : NULL;
    QccStatus status = shape_step(instance->program, call);
    if (status == QCC_OK && !is_view && has_work(call))
        status = call_plan(instance, call);
    if (status != QCC_OK)
        return status;
    if (call->shared_bytes > instance->shared_size)
        instance->shared_size = qcc_align(call->shared_bytes);
    /* The spare line keeps one thread's reads past the end out of the next one's memory. */
    if (call->scratch_bytes + QCC_ALIGNMENT > instance->scratch_size)
        instance->scratch_size = qcc_align(call->scratch_bytes) + QCC_ALIGNMENT;
    return QCC_OK;
}

static size_t work_size(const QccInstance *instance) {
    return instance->shared_size + (size_t)instance->threads * instance->scratch_size;
}

QccStatus qcc_plan_late_step(QccInstance *instance, QccStepState *state) {
    QccStatus status = plan_step(instance, &state->call);
    /* Only a kernel that wants more for a count below its bound makes this grow. */
    if (status != QCC_OK || instance->device ||
        qcc_block_reserve(&instance->work, work_size(instance)))
        return status;
    instance->planned = false;
    return qcc_call_outcome(&state->call, QCC_NO_MEMORY);
}

static QccStatus plan_steps(QccInstance *instance, QccError *error) {
    instance->shared_size = instance->scratch_size = 0;
    instance->parallel = false;
    /* Late steps are tried with each count at its bound, to learn how much memory they need. If
     * one refuses that, the true counts may still suit it. */
    bool bounds_suit = true;
    for (int i = 0; i < instance->program->step_count; i++) {
        QccStepState *state = &instance->steps[i];
        if (state->late && bounds_suit && plan_step(instance, &state->call) != QCC_OK) {
            qcc_failure_take(&instance->failure, NULL);
            bounds_suit = false;
        }
        if ((state->late ? check_bounds(instance->program, &state->call)
                         : plan_step(instance, &state->call)) != QCC_OK)
            break;
    }
    instance->parallel |= !bounds_suit;
    return qcc_failure_take(&instance->failure, error);
}

/* Every other phase goes through its tasks backwards, to start on what is still in the cache. */
static void order_tasks(QccInstance *instance) {
    QccStepState *first = instance->steps, *end = first + instance->program->step_count;
    bool backwards = false;
    for (QccStepState *state = first; state < end; state++) {
        state->backwards = backwards;
        for (int phase = 0; phase < QCC_MAX_PHASES; phase++)
            backwards ^= state->call.tasks[phase] > 1;
    }
    for (QccStepState *next = NULL; end > first;) {
        end--;
        end->next_with_weights = next;
        if (end->owner.step->kernel->starts_on && end->call.tasks[0] && !end->late)
            next = end;
    }
}

static QccStatus plan_memory(QccInstance *instance, QccError *error) {
    qcc_layout_plan(&instance->layout, instance->program, instance->extents);
    if (instance->device)
        return instance->program->backend->place(instance, error);
    if (qcc_block_reserve(&instance->arena, instance->layout.arena_size) &&
        qcc_block_reserve(&instance->work, work_size(instance)))
        return QCC_OK;
    return qcc_fail(error, QCC_NO_MEMORY, "out of memory: inputs of these shapes need %zu bytes",
                    instance->layout.arena_size + work_size(instance));
}

static void forget_counts(QccInstance *instance) {
    const QccProgram *program = instance->program;
    for (int i = 0; i < program->expr_count; i++)
        if (program->exprs[i].kind == QCC_EXPR_COUNT)
            instance->extents[i].given = false;
    qcc_extents_evaluate(program, instance->extents);
}

QccStatus qcc_plan(QccInstance *instance, const QccTensor *inputs, QccError *error) {
    const QccProgram *program = instance->program;
    if (plan_fits(instance, inputs)) {
        if (instance->has_counts)
            forget_counts(instance);
        return QCC_OK;
    }
    instance->planned = instance->bound = false;
    memset(instance->extents, 0, (size_t)program->expr_count * sizeof(QccExtent));
    QccStatus status = QCC_OK;
    for (int i = 0; status == QCC_OK && i < program->input_count; i++)
        status = bind_input(instance, i, &inputs[i], error);
    if (status != QCC_OK)
        return status;
    qcc_extents_evaluate(program, instance->extents);
    status = plan_steps(instance, error);
    order_tasks(instance);
    if (status == QCC_OK)
        status = plan_memory(instance, error);
    instance->planned = status == QCC_OK;
    return status;
}
