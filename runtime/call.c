#include "runtime/call.h"

#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static QccView view_of(const QccModel *model, int tensor) {
    const QccTensorDesc *t = &model->program->tensors[tensor];
    QccView view = {.present = true,
                    .constant = t->kind == QCC_TENSOR_CONSTANT,
                    .type = t->type,
                    .rank = t->rank,
                    .data = model->constants[tensor]};
    if (t->scales) {
        const QccScaleTable *table = &model->scales[t->scales - model->program->scales];
        view.scale_count = t->scales->count;
        view.scale = table->scale;
        view.inverse_scale = table->inverse_scale;
        view.zero_point = table->zero_point;
    }
    return view;
}

void qcc_call_init(QccCall *call, QccCallOwner *owner, QccView *views) {
    const QccModel *model = owner->model;
    const QccStep *step = owner->step;
    *call = (QccCall){.isa = model->isa,
                      .provider = model->provider,
                      .in_count = step->in_count,
                      .out_count = step->out_count,
                      .in = views,
                      .out = views + step->in_count,
                      .owner = owner};
    for (int slot = 0; slot < qcc_slot_count(step); slot++) {
        int tensor = qcc_slot_tensor(step, slot);
        views[slot] = tensor == QCC_OMITTED ? (QccView){0} : view_of(model, tensor);
    }
    for (int i = 0; step->out_count > 1 && i < step->out_count; i++)
        call->out[i].present = model->program->tensors[step->out[i]].last_use >= 0;
}

static const QccParam *find_param(const QccCall *call, const char *name) {
    static const QccParam absent;
    const QccStep *step = call->owner->step;
    for (int i = 0; i < step->param_count; i++)
        if (strcmp(step->params[i].name, name) == 0)
            return &step->params[i];
    return &absent;
}

int qcc_param_ints(const QccCall *call, const char *name, int64_t *out, int capacity) {
    const QccParam *p = find_param(call, name);
    int count = p->ints || p->dims ? p->count : 0;
    for (int i = 0; i < count && i < capacity; i++)
        out[i] = p->ints ? p->ints[i] : qcc_extent(call->owner->extents, p->dims[i]).value;
    return count;
}

int qcc_param_floats(const QccCall *call, const char *name, float *out, int capacity) {
    const QccParam *p = find_param(call, name);
    int count = p->floats ? p->count : 0;
    for (int i = 0; i < count && i < capacity; i++)
        out[i] = p->floats[i];
    return count;
}

int64_t qcc_param_int(const QccCall *call, const char *name) {
    int64_t value = 0;
    qcc_param_ints(call, name, &value, 1);
    return value;
}

float qcc_param_float(const QccCall *call, const char *name) {
    float value = 0;
    qcc_param_floats(call, name, &value, 1);
    return value;
}

int qcc_param_choice(const QccCall *call, const char *name, const char *const *choices) {
    const char *choice = find_param(call, name)->choice;
    for (int i = 0; choices[i]; i++)
        if (!choice || strcmp(choices[i], choice) == 0)
            return i;
    return -1;
}

void *qcc_call_alloc(QccCall *call, size_t bytes) {
    return qcc_pool_alloc(&call->owner->model->pool, bytes);
}

QccStatus qcc_call_fail(QccCall *call, QccStatus status, const char *format, ...) {
    const QccStep *step = call->owner->step;
    QccFailure *failure = call->owner->failure;
    QccStatus none = QCC_OK;
    if (!atomic_compare_exchange_strong(&failure->status, &none, status))
        return status;
    char cause[sizeof failure->error.message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    if (!*step->name)
        return qcc_fail(&failure->error, status, "%s: %s", step->kernel->name, cause);
    return qcc_fail(&failure->error, status, "%s '%.160s': %s", step->kernel->name, step->name,
                    cause);
}

QccStatus qcc_call_outcome(QccCall *call, QccStatus status) {
    if (status != QCC_OK)
        qcc_call_fail(call, status, status == QCC_NO_MEMORY ? "out of memory" : "cannot be run");
    return atomic_load(&call->owner->failure->status);
}

QccStatus qcc_failure_take(QccFailure *failure, QccError *error) {
    QccStatus status = atomic_exchange(&failure->status, QCC_OK);
    if (status != QCC_OK && error)
        *error = failure->error;
    return status;
}
