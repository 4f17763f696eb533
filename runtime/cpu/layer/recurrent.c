/* The lstm and gru kernels. A task takes a strip of sequences through time in one direction. */
#include "runtime/cpu/layer/recurrent.h"

#include "qcc/arithmetic.h"
#include "runtime/cpu/layer/operands.h"

enum { GATES, WEIGHT, HIDDEN, LENGTHS, EXTRA, CELL };

/* Each gate of each direction is a matrix of its own, with `pitch` entries in each table. */
typedef struct {
    const QccProducts *simd;
    const QccRecurrent *cells;
    QccMatrix gate;
    int64_t directions, gates, size, pitch;
    bool lstm, int8, reverse, reset_first;
    char *weights; /* NULL unless they are constant */
    float *scale;
    int32_t *initial;
} Layer;

typedef struct {
    int64_t strips;
    struct {
        size_t weights, extra, input_share, state_share, hidden, cell, quantized;
    } at;
} Plan;

static size_t direction_bytes(const Layer *l) {
    return (size_t)l->gates * qcc_packed_bytes(l->simd, &l->gate);
}

static void pack_direction(const Layer *l, const QccView *w, int64_t direction, char *to) {
    QccMatrix m = l->gate;
    for (int64_t g = 0; g < l->gates; g++, to += qcc_packed_bytes(l->simd, &m)) {
        m.data = (const char *)w->data +
                 (direction * l->gates + g) * l->size * l->size * m.element_bytes;
        l->simd->pack(&m, to);
    }
}

static bool pack_scales(QccCall *call, Layer *l) {
    const QccView *w = &call->in[WEIGHT];
    size_t entries = (size_t)(l->directions * l->gates * l->pitch);
    l->scale = qcc_call_alloc(call, entries * sizeof *l->scale);
    l->initial = qcc_call_alloc(call, entries * sizeof *l->initial);
    if (!l->scale || !l->initial)
        return false;
    for (int64_t row = 0; row < w->shape[0]; row++) {
        int64_t at = row / l->size * l->pitch + row % l->size;
        l->scale[at] = w->scale[row % w->scale_count];
        for (int64_t k = 0; k < l->size; k++)
            l->initial[at] -=
                (128 - l->simd->u8_offset) * ((const int8_t *)w->data)[row * l->size + k];
    }
    return true;
}

static QccStatus pack(QccCall *call) {
    const QccView *w = &call->in[WEIGHT];
    Layer *l = call->packed = qcc_call_alloc(call, sizeof(Layer));
    if (!l)
        return QCC_NO_MEMORY;
    *l = (Layer){QCC_SIMD_PICK(products, call->isa),
                 QCC_SIMD_PICK(recurrent, call->isa),
                 .directions = call->out[1].shape[0],
                 .size = w->shape[1],
                 .pitch = qcc_round_up(w->shape[1], QCC_SUM_LANES),
                 .lstm = call->out_count == 3,
                 .int8 = w->scale_count > 0,
                 .reverse = qcc_recurrent_is_reverse(call),
                 .reset_first = qcc_param_int(call, "reset_first")};
    l->gates = l->lstm ? 4 : 3;
    l->gate = qcc_right_operand(l->simd, w, l->size, l->size, l->size, 1);
    l->gate.is_u8 = false;
    QccStatus status = qcc_recurrent_check_weight(call, w);
    if (status != QCC_OK || !w->constant)
        return status;
    l->weights = qcc_call_alloc(call, (size_t)l->directions * direction_bytes(l));
    if (!l->weights || (l->int8 && !pack_scales(call, l)))
        return QCC_NO_MEMORY;
    for (int64_t d = 0; d < l->directions; d++)
        pack_direction(l, w, d, l->weights + (size_t)d * direction_bytes(l));
    call->consumed = 1U << WEIGHT;
    return QCC_OK;
}

static QccStatus plan_recurrent(QccCall *call) {
    const Layer *l = call->packed;
    Plan *plan = call->plan;
    int64_t batch = call->in[GATES].shape[1], row = l->pitch * (int64_t)sizeof(float);
    int64_t for_threads = qcc_min(qcc_ceil_div(call->threads, l->directions), batch);
    plan->strips = qcc_max(qcc_ceil_div(batch, QCC_STRIP_ROWS), for_threads);
    plan->at.extra = qcc_scratch_take(call, 3 * row);
    plan->at.input_share = qcc_scratch_take(call, l->gates * row);
    plan->at.state_share = qcc_scratch_take(call, QCC_STRIP_ROWS * l->gates * row);
    plan->at.hidden = qcc_scratch_take(call, QCC_STRIP_ROWS * row);
    plan->at.cell = qcc_scratch_take(call, QCC_STRIP_ROWS * row);
    plan->at.quantized = qcc_scratch_take(call, QCC_STRIP_ROWS * row);
    plan->at.weights = qcc_scratch_take(call, l->weights ? 0 : (int64_t)direction_bytes(l));
    call->tasks[0] = l->directions * plan->strips;
    call->algorithm = l->int8 ? "int8" : "f32";
    call->macs = qcc_view_elements(&call->in[GATES]) * l->size;
    return QCC_OK;
}

typedef struct {
    QccCall *call;
    const Layer *l;
    int64_t direction, first, count; /* of the sequences */
    int64_t lengths[QCC_STRIP_ROWS];
    const char *weights;
    float *extra, *input_share, *state_share, *hidden, *cell, *quantized;
} Strip;

static void copy_rows(float *to, int64_t to_pitch, const float *from, int64_t from_pitch,
                      int64_t rows, int64_t size) {
    for (int64_t r = 0; r < rows; r++)
        memcpy(to + r * to_pitch, from + r * from_pitch, (size_t)size * sizeof *to);
}

/* The share of `states` in a run of gates, for all sequences. */
static void multiply_states(const Strip *s, const float *states, int64_t first_gate,
                            int64_t end_gate) {
    const Layer *l = s->l;
    const char *rows[QCC_STRIP_ROWS];
    float scales[QCC_STRIP_ROWS] = {0};
    int64_t pitch = l->gates * l->pitch, table = s->direction * pitch;
    for (int64_t r = 0; r < s->count; r++) {
        rows[r] = (const char *)((l->int8 ? s->quantized : states) + r * l->pitch);
        if (l->int8)
            scales[r] =
                l->cells->quantize(states + r * l->pitch, l->size, s->quantized + r * l->pitch);
    }
    for (int64_t g = first_gate; g < end_gate; g++)
        qcc_multiply_all(l->simd, &l->gate,
                         s->weights + (size_t)g * qcc_packed_bytes(l->simd, &l->gate), rows,
                         s->count, l->int8 ? l->initial + table + g * l->pitch : NULL,
                         (int32_t *)s->state_share + g * l->pitch, pitch);
    for (int64_t r = 0; l->int8 && r < s->count; r++)
        l->cells->scale(s->state_share + r * pitch + first_gate * l->pitch,
                        (end_gate - first_gate) * l->pitch,
                        l->scale + table + first_gate * l->pitch, scales[r]);
}

/* The row of the gates and of the result that a sequence is at. Padding goes in order. */
static int64_t row_at(const Strip *s, int64_t r, int64_t step) {
    bool reverse = (s->direction || s->l->reverse) && step < s->lengths[r];
    return (reverse ? s->lengths[r] - 1 - step : step) * s->call->in[GATES].shape[1] + s->first + r;
}

static QccRecurrentStep load_step(const Strip *s, int64_t r, int64_t step) {
    const Layer *l = s->l;
    const float *x = s->call->in[GATES].data;
    x += (row_at(s, r, step) * l->directions + s->direction) * l->gates * l->size;
    copy_rows(s->input_share, l->pitch, x, l->size, l->gates, l->size);
    return (QccRecurrentStep){
        l->pitch, s->input_share,           s->state_share + r * l->gates * l->pitch,
        s->extra, s->hidden + r * l->pitch, s->cell + r * l->pitch};
}

static void run_step(const Strip *s, int64_t step) {
    const Layer *l = s->l;
    multiply_states(s, s->hidden, 0, l->gates - l->reset_first);
    for (int64_t r = 0; l->reset_first && r < s->count; r++) {
        QccRecurrentStep cell = load_step(s, r, step);
        l->cells->gru_reset(&cell);
    }
    if (l->reset_first)
        multiply_states(s, s->cell, 2, 3);
    for (int64_t r = 0; r < s->count; r++) {
        float *y = (float *)s->call->out[0].data +
                   (row_at(s, r, step) * l->directions + s->direction) * l->size;
        if (step >= s->lengths[r]) {
            memset(y, 0, (size_t)l->size * sizeof *y);
            continue;
        }
        QccRecurrentStep cell = load_step(s, r, step);
        if (l->lstm)
            l->cells->lstm(&cell);
        else
            l->cells->gru(&cell, l->reset_first);
        memcpy(y, cell.hidden, (size_t)l->size * sizeof *y);
    }
}

static bool read_lengths(Strip *s) {
    const QccView *lengths = &s->call->in[LENGTHS];
    int64_t steps = s->call->in[GATES].shape[0];
    for (int64_t r = 0; r < s->count; r++) {
        s->lengths[r] = lengths->present ? ((const int32_t *)lengths->data)[s->first + r] : steps;
        if (s->lengths[r] < 0 || s->lengths[r] > steps) {
            qcc_refuse_length(s->call, s->lengths[r]);
            return false;
        }
    }
    return true;
}

static void run(QccCall *call, QccTask task) {
    const Layer *l = call->packed;
    const Plan *plan = call->plan;
    char *scratch = memset(task.scratch, 0, plan->at.weights);
    int64_t batch = call->in[GATES].shape[1], parts = l->lstm ? 3 : 1;
    QccSpan span = qcc_span(batch, plan->strips, task.index % plan->strips);
    Strip s = {call,
               l,
               task.index / plan->strips,
               span.begin,
               span.end - span.begin,
               .extra = (float *)(scratch + plan->at.extra),
               .input_share = (float *)(scratch + plan->at.input_share),
               .state_share = (float *)(scratch + plan->at.state_share),
               .hidden = (float *)(scratch + plan->at.hidden),
               .cell = (float *)(scratch + plan->at.cell),
               .quantized = (float *)(scratch + plan->at.quantized)};
    if (!read_lengths(&s))
        return;
    s.weights = l->weights ? l->weights + (size_t)s.direction * direction_bytes(l)
                           : scratch + plan->at.weights;
    if (!l->weights)
        pack_direction(l, &call->in[WEIGHT], s.direction, scratch + plan->at.weights);
    if (call->in[EXTRA].present)
        copy_rows(s.extra, l->pitch,
                  (const float *)call->in[EXTRA].data + s.direction * parts * l->size, l->size,
                  parts, l->size);
    int64_t state = (s.direction * batch + s.first) * l->size;
    float *states[] = {s.hidden, s.cell};
    for (int i = 0; i <= l->lstm; i++)
        if (call->in[i ? CELL : HIDDEN].present)
            copy_rows(states[i], l->pitch, (const float *)call->in[i ? CELL : HIDDEN].data + state,
                      l->size, s.count, l->size);
    for (int64_t step = 0; step < call->in[GATES].shape[0]; step++)
        run_step(&s, step);
    for (int i = 0; i <= l->lstm; i++)
        copy_rows((float *)call->out[1 + i].data + state, l->size, states[i], l->pitch, s.count,
                  l->size);
}

#define RECURRENT_KERNEL(op)                                                                       \
    const QccKernel qcc_kernel_##op = {                                                            \
        .name = #op, .plan_size = sizeof(Plan), .pack = pack, .plan = plan_recurrent, .run = run}

RECURRENT_KERNEL(lstm);
RECURRENT_KERNEL(gru);
