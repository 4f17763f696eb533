/* Loading: packs each step's weights, and keeps only the constants that are still read. */
#include "runtime/model.h"

#include "runtime/call.h"
#include "runtime/error.h"
#include "runtime/host.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    QccModel *model;
    const QccWeights *weights;
    QccExtent *extents; /* at their typical values */
    QccFailure failure;
} Loader;

static size_t constant_bytes(const QccTensorDesc *t) {
    int64_t shape[QCC_MAX_RANK];
    return (size_t)qcc_shape_now(NULL, t, shape) * qcc_type_size(t->type);
}

static void *copy_constant(const Loader *l, QccPool *pool, const QccTensorDesc *t) {
    /* In slices, so that a large table is never in memory twice. */
    enum { SLICE = 4 << 20 };
    size_t bytes = constant_bytes(t);
    char *copy = qcc_pool_alloc(pool, bytes);
    for (size_t at = 0; copy && at < bytes; at += SLICE) {
        size_t size = bytes - at < SLICE ? bytes - at : SLICE;
        memcpy(copy + at, (const char *)qcc_weights_at(l->weights, t->offset) + at, size);
        qcc_weights_drop(l->weights, t->offset + at, size);
    }
    return copy;
}

static QccStatus keep_constant(const Loader *l, int tensor, QccError *error) {
    QccModel *model = l->model;
    const QccTensorDesc *t = &model->program->tensors[tensor];
    void **copy = &model->constants[tensor];
    if (t->kind != QCC_TENSOR_CONSTANT || *copy)
        return QCC_OK;
    if (model->device)
        return model->program->backend->keep(model, qcc_weights_at(l->weights, t->offset),
                                             constant_bytes(t), copy, error);
    *copy = copy_constant(l, &model->pool, t);
    return *copy ? QCC_OK : qcc_fail(error, QCC_NO_MEMORY, "out of memory");
}

static bool load_scales(const Loader *l, const QccScales *scales, QccScaleTable *table) {
    size_t count = (size_t)scales->count;
    float *scale = QCC_POOL_ARRAY(&l->model->pool, float, count);
    float *inverse = QCC_POOL_ARRAY(&l->model->pool, float, count);
    uint8_t *zero_point = QCC_POOL_ARRAY(&l->model->pool, uint8_t, count);
    if (!scale || !inverse || !zero_point)
        return false;
    const char *stored = qcc_weights_at(l->weights, scales->offset);
    memcpy(scale, stored, count * sizeof(float));
    memcpy(zero_point, stored + count * sizeof(float), count);
    for (size_t c = 0; c < count; c++)
        inverse[c] = 1.0f / scale[c];
    *table = (QccScaleTable){scale, inverse, zero_point};
    return true;
}

/* Gives a view a typical shape and, for a constant, data that lasts while the step is packed. */
static void lend_view(const Loader *l, QccPool *temporary, const QccTensorDesc *t, QccView *view) {
    /* Typical values are guesses, which the model's checks need not accept. */
    bool possible = qcc_shape_now(l->extents, t, view->shape) >= 0;
    for (int i = 0; i < t->rank; i++)
        if (t->shape[i] < 0 && (!possible || view->shape[i] < 1))
            view->shape[i] = 1;
    if (!view->constant || (view->data && !l->model->device))
        return;
    const char *file = l->weights->bytes;
    bool aligned = file && (uintptr_t)file % QCC_ALIGNMENT == 0;
    view->data = aligned ? (void *)(file + t->offset) : copy_constant(l, temporary, t);
}

static QccStatus pack(const Loader *l, QccPool *temporary, QccCall *call) {
    const QccStep *step = call->owner->step;
    for (int slot = 0; slot < qcc_slot_count(step); slot++) {
        int tensor = qcc_slot_tensor(step, slot);
        if (tensor != QCC_OMITTED)
            lend_view(l, temporary, &l->model->program->tensors[tensor], &call->in[slot]);
    }
    return temporary->failed ? QCC_NO_MEMORY : step->kernel->pack(call);
}

static QccStatus settle_constants(const Loader *l, QccCall *call) {
    const QccStep *step = call->owner->step;
    for (int i = 0; i < step->in_count; i++) {
        if (step->in[i] == QCC_OMITTED)
            continue;
        const QccTensorDesc *t = &l->model->program->tensors[step->in[i]];
        QccError error;
        QccStatus status =
            qcc_has_operand(call->consumed, i) ? QCC_OK : keep_constant(l, step->in[i], &error);
        if (status != QCC_OK)
            return qcc_call_fail(call, status, "%s", error.message);
        if (t->kind == QCC_TENSOR_CONSTANT)
            qcc_weights_drop(l->weights, t->offset, constant_bytes(t));
    }
    return QCC_OK;
}

static QccStatus load_step(Loader *l, int index) {
    const QccStep *step = &l->model->program->steps[index];
    QccCallOwner owner = {l->model, step, l->extents, &l->failure};
    QccCall call = {.owner = &owner};
    QccStatus status = QCC_OK;
    if (step->kernel->pack) {
        QccPool temporary = {0};
        QccView *views = QCC_POOL_ARRAY(&temporary, QccView, qcc_slot_count(step));
        if (views)
            qcc_call_init(&call, &owner, views);
        status = views ? pack(l, &temporary, &call) : QCC_NO_MEMORY;
        l->model->packed[index] = call.packed;
        qcc_pool_free(&temporary);
    }
    if (status == QCC_OK)
        status = settle_constants(l, &call);
    return qcc_call_outcome(&call, status);
}

static bool load_tables(Loader *l) {
    QccModel *model = l->model;
    const QccProgram *program = model->program;
    l->extents = QCC_POOL_ARRAY(&model->pool, QccExtent, program->expr_count);
    model->scales = QCC_POOL_ARRAY(&model->pool, QccScaleTable, program->scales_count);
    model->constants = QCC_POOL_ARRAY(&model->pool, void *, program->tensor_count);
    model->packed = QCC_POOL_ARRAY(&model->pool, void *, program->step_count);
    if (model->pool.failed)
        return false;
    qcc_extents_evaluate(program, l->extents);
    for (int i = 0; i < program->scales_count; i++)
        if (!load_scales(l, &program->scales[i], &model->scales[i]))
            return false;
    return true;
}

static QccStatus load(QccModel *model, const QccWeights *weights, QccError *error) {
    enum { LEAST_CHUNK = 32 << 10, LARGEST_CHUNK = 64 << 20 };
    const QccProgram *program = model->program;
    model->pool.chunk_size =
        (size_t)qcc_min(LEAST_CHUNK + 2 * (int64_t)program->weights_size, LARGEST_CHUNK);
    Loader l = {.model = model, .weights = weights};
    if (!load_tables(&l))
        return qcc_fail(error, QCC_NO_MEMORY, "out of memory for the model");
    QccStatus status = program->backend ? program->backend->open(model, error) : QCC_OK;
    for (int i = 0; status == QCC_OK && i < program->output_count; i++)
        status = keep_constant(&l, program->outputs[i].tensor, error);
    if (status != QCC_OK)
        return status;
    for (int i = 0; i < program->step_count; i++)
        if (load_step(&l, i) != QCC_OK)
            break;
    return qcc_failure_take(&l.failure, error);
}

QccStatus qcc_model_create(const QccProgram *program, const QccWeights *weights, const char *isa,
                           const char *provider, QccModel **model, QccError *error) {
    QccModel *made = calloc(1, sizeof *made);
    if (!made)
        return qcc_fail(error, QCC_NO_MEMORY, "out of memory for the model");
    made->program = program;
    QccStatus status = qcc_host_isa(isa, &made->isa, error);
    made->isa_name = qcc_isa_name(made->isa);
    if (status == QCC_OK)
        status = qcc_host_provider(provider, &made->provider, error);
    if (status == QCC_OK)
        status = load(made, weights, error);
    if (status == QCC_OK)
        *model = made;
    else
        qcc_model_free(made);
    return status;
}

static QccStatus check_arguments(const QccProgram *program, const void *weights, QccModel **model,
                                 QccError *error) {
    if (model)
        *model = NULL;
    if (!program || !weights || !model)
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "loading needs a program, its weights and a place for the model");
    if (program->version != QCC_PROGRAM_VERSION)
        return qcc_fail(error, QCC_UNSUPPORTED,
                        "the bundle was built for program version %d, but this runtime has version "
                        "%d; build it with this runtime's headers",
                        program->version, QCC_PROGRAM_VERSION);
    return QCC_OK;
}

static QccStatus check_and_create(const QccProgram *program, const QccWeights *weights,
                                  const char *name, QccModel **model, QccError *error) {
    QccStatus status = qcc_weights_check(weights, program, name, error);
    return status == QCC_OK ? qcc_model_create(program, weights, NULL, NULL, model, error) : status;
}

QccStatus qcc_model_load(const QccProgram *program, const char *weights_path, QccModel **model,
                         QccError *error) {
    QccWeights weights = {0};
    QccStatus status = check_arguments(program, weights_path, model, error);
    if (status == QCC_OK)
        status = qcc_weights_map(weights_path, &weights, error);
    if (status != QCC_OK)
        return status;
    status = check_and_create(program, &weights, weights_path, model, error);
    qcc_weights_unmap(&weights);
    return status;
}

QccStatus qcc_model_load_memory(const QccProgram *program, const void *weights, size_t size,
                                QccModel **model, QccError *error) {
    QccStatus status = check_arguments(program, weights, model, error);
    if (status != QCC_OK)
        return status;
    return check_and_create(program, &(QccWeights){.bytes = weights, .size = size},
                            "the weights in memory", model, error);
}

const char *qcc_model_isa(const QccModel *model) {
    return model ? model->isa_name : "";
}

void qcc_model_free(QccModel *model) {
    if (!model)
        return;
    for (int i = 0; model->packed && i < model->program->step_count; i++) {
        const QccKernel *kernel = model->program->steps[i].kernel;
        if (model->packed[i] && kernel->free_packed)
            kernel->free_packed(model->packed[i]);
    }
    if (model->device)
        model->program->backend->close(model);
    qcc_pool_free(&model->pool);
    free(model);
}
