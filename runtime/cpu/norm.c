/* layer_norm, batch_norm and lrn, which all see their operand as rows of channels. */
#include "runtime/cpu/loops.h"
#include "runtime/cpu/rows.h"
#include "runtime/cpu/walk.h"

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE };

typedef struct {
    int64_t rows, channels;
    int64_t pitch; /* between the arrays in scratch or shared memory */
    float epsilon;
    bool batch_statistics;
    QccLrn lrn;
} Plan;

static Plan *plan_rows(QccCall *call, int scratch_arrays) {
    Plan *p = call->plan;
    int64_t channels = call->in->shape[call->in->rank - 1];
    *p = (Plan){qcc_view_elements(call->in) / channels, channels, qcc_padded_floats(channels),
                qcc_param_float(call, "epsilon")};
    call->tasks[0] = qcc_task_count(call, p->rows, 4 * channels);
    call->scratch_bytes = (size_t)(scratch_arrays * p->pitch) * sizeof(float);
    return p;
}

static const float *load_parameter(const QccCall *call, int operand, float absent, float *buffer) {
    QccRows rows = qcc_operand_rows(call, operand);
    int64_t channels = ((const Plan *)call->plan)->channels;
    if (rows.view->present)
        return qcc_rows_load(&rows, 0, channels, buffer);
    qcc_fill(buffer, absent, channels);
    return buffer;
}

static QccStatus plan_layer_norm(QccCall *call) {
    plan_rows(call, 3);
    return QCC_OK;
}

static void run_layer_norm(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccRows y = qcc_result_rows(call);
    float *work = task.scratch;
    const float *scale = load_parameter(call, SCALE, 1, work + p->pitch);
    const float *bias = load_parameter(call, BIAS, 0, work + 2 * p->pitch);
    QccSpan rows = qcc_task_span(call, task, p->rows);
    for (int64_t at = rows.begin * p->channels; at < rows.end * p->channels; at += p->channels) {
        float *result = qcc_rows_target(&y, at, work);
        QCC_SIMD_PICK(norm_loops, call->isa)
            ->layer_norm(result, (const float *)call->in->data + at, work, scale, bias, p->epsilon,
                         p->channels);
        qcc_rows_store(&y, at, p->channels, result);
    }
}

const QccKernel qcc_kernel_layer_norm = {"layer_norm",    sizeof(Plan),   qcc_rows_pack,
                                         plan_layer_norm, run_layer_norm, .in_place = 1};

/* The first phase measures the batch, if it must. The second leaves the mean, gain and bias in
 * shared memory, repeated as scales are. The third applies them. */
enum { MEASURE, PREPARE, APPLY, STRIP = 16 };

static QccStatus plan_batch_norm(QccCall *call) {
    Plan *p = plan_rows(call, 1);
    p->batch_statistics = qcc_param_int(call, "batch_statistics");
    p->pitch = qcc_padded_floats(p->channels + QCC_BLOCK);
    call->tasks[APPLY] = call->tasks[0];
    call->tasks[MEASURE] =
        p->batch_statistics
            ? qcc_task_count(call, qcc_ceil_div(p->channels, STRIP), 4 * p->rows * STRIP)
            : 1;
    call->tasks[PREPARE] = 1;
    call->shared_bytes = (size_t)(3 * p->pitch) * sizeof(float);
    return QCC_OK;
}

static void measure_strip(const QccCall *call, int64_t first, float *mean, float *variance) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, INPUT);
    int64_t count = qcc_min(STRIP, p->channels - first);
    double centres[STRIP] = {0}, squares[STRIP] = {0};
    float buffer[STRIP];
    for (int64_t r = 0; r < p->rows; r++) {
        const float *row = qcc_rows_load(&x, r * p->channels + first, count, buffer);
        for (int64_t c = 0; c < count; c++)
            centres[c] += row[c];
    }
    for (int64_t c = 0; c < count; c++)
        centres[c] /= (double)p->rows;
    for (int64_t r = 0; r < p->rows; r++) {
        const float *row = qcc_rows_load(&x, r * p->channels + first, count, buffer);
        for (int64_t c = 0; c < count; c++)
            squares[c] += (row[c] - centres[c]) * (row[c] - centres[c]);
    }
    for (int64_t c = 0; c < count; c++) {
        mean[first + c] = (float)centres[c];
        variance[first + c] = (float)(squares[c] / (double)p->rows);
    }
}

static void read_parameter(const QccCall *call, int operand, float *buffer) {
    QccRows rows = qcc_operand_rows(call, operand);
    qcc_rows_read(&rows, 0, ((const Plan *)call->plan)->channels, buffer);
}

static void find_statistics(const QccCall *call, QccTask task, float *mean, float *variance) {
    const Plan *p = call->plan;
    if (!p->batch_statistics) {
        read_parameter(call, MEAN, mean);
        read_parameter(call, VARIANCE, variance);
        return;
    }
    QccSpan strips = qcc_task_span(call, task, qcc_ceil_div(p->channels, STRIP));
    for (int64_t i = strips.begin; i < strips.end; i++)
        measure_strip(call, i * STRIP, mean, variance);
}

/* Finds the variance where it leaves the gain. */
static void prepare_gains(const QccCall *call, float *arrays, float *scale) {
    const Plan *p = call->plan;
    float *gain = arrays + p->pitch;
    read_parameter(call, SCALE, scale);
    read_parameter(call, BIAS, gain + p->pitch);
    for (int64_t c = 0; c < p->channels; c++)
        gain[c] = scale[c] / sqrtf(gain[c] + p->epsilon);
    for (int i = 0; i < 3; i++)
        qcc_repeat(arrays + i * p->pitch, p->channels * (int64_t)sizeof(float),
                   p->pitch * (int64_t)sizeof(float));
}

static void apply_gains(const QccCall *call, QccSpan rows, const float *arrays) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, INPUT), y = qcc_result_rows(call);
    _Alignas(QCC_ALIGNMENT) float buffer[QCC_BLOCK];
    for (int64_t at = rows.begin * p->channels, end = rows.end * p->channels; at < end;
         at += QCC_BLOCK) {
        int64_t count = qcc_min(QCC_BLOCK, end - at);
        const float *mean = arrays + at % p->channels;
        float *result = qcc_rows_target(&y, at, buffer);
        QCC_SIMD_PICK(norm_loops, call->isa)
            ->batch_norm(result, qcc_rows_load(&x, at, count, buffer), mean, mean + p->pitch,
                         mean + 2 * p->pitch, count);
        qcc_rows_store(&y, at, count, result);
    }
}

static void run_batch_norm(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    float *arrays = call->shared;
    if (task.phase == MEASURE)
        find_statistics(call, task, arrays, arrays + p->pitch);
    else if (task.phase == PREPARE)
        prepare_gains(call, arrays, task.scratch);
    else
        apply_gains(call, qcc_task_span(call, task, p->rows), arrays);
}

const QccKernel qcc_kernel_batch_norm = {"batch_norm",    sizeof(Plan),   qcc_rows_pack,
                                         plan_batch_norm, run_batch_norm, .in_place = 1};

static QccStatus plan_lrn(QccCall *call) {
    plan_rows(call, 5)->lrn = qcc_lrn(call);
    return QCC_OK;
}

static void run_lrn(QccCall *call, QccTask task) {
    const Plan *p = call->plan;
    QccRows x = qcc_operand_rows(call, INPUT), y = qcc_result_rows(call);
    float *buffer = task.scratch, *work = buffer + p->pitch;
    QccSpan rows = qcc_task_span(call, task, p->rows);
    qcc_fill(work, 0, 4 * p->channels);
    for (int64_t at = rows.begin * p->channels; at < rows.end * p->channels; at += p->channels) {
        float *result = qcc_rows_target(&y, at, buffer);
        QCC_SIMD_PICK(norm_loops, call->isa)
            ->lrn(result, qcc_rows_load(&x, at, p->channels, buffer), work, &p->lrn, p->channels);
        qcc_rows_store(&y, at, p->channels, result);
    }
}

const QccKernel qcc_kernel_lrn = {"lrn",    sizeof(Plan), qcc_rows_pack,
                                  plan_lrn, run_lrn,      .in_place = 1};
