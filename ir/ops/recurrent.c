/* With an i8 weight, the state is quantized afresh at each step by its own greatest magnitude, so
 * it needs no calibration and cannot clip. */
#include "ir/ops/recurrent.h"

#include "ir/graph.h"
#include "qcc/arithmetic.h"

#include <inttypes.h>

static int gate_count(const Node *n) {
    return n->op == OP_LSTM ? 4 : 3;
}

static bool infer_operand(Infer *s, int operand, const Type *want) {
    const Type *t = operand < s->in_count ? s->in[operand] : NULL;
    if (t && (!infer_elem(s, operand, want->elem) || !infer_rank(s, operand, want->rank)))
        return false;
    for (int i = 0; t && i < want->rank; i++)
        if (!infer_equal(s, t->dim[i], want->dim[i], "an extent of an operand"))
            return false;
    return true;
}

static bool infer(Infer *s) {
    const Type *x = s->in[RECURRENT_GATES], *w = s->in[RECURRENT_WEIGHT];
    if (!infer_rank(s, RECURRENT_GATES, 3) || !infer_rank(s, RECURRENT_WEIGHT, 2))
        return false;
    if (!type_is_static(w) || w->dim[1].value < 1)
        return infer_error(s, "the weight needs a fixed shape with at least one element");
    int64_t directions = ((const RecurrentAttrs *)s->attrs)->direction == DIRECTION_BOTH ? 2 : 1;
    int64_t hidden = w->dim[1].value;
    Dim gates = dim_of(directions * gate_count(s->node) * hidden), batch = x->dim[1];
    Type state = {ELEM_F32, 3, {dim_of(directions), batch, dim_of(hidden)}};
    Type extra = {
        ELEM_F32, 2, {dim_of(directions), dim_of(s->node->op == OP_LSTM ? 3 * hidden : hidden)}};
    s->out[0] = (Type){ELEM_F32, 3, {x->dim[0], batch, dim_of(directions * hidden)}};
    for (int i = 1; i < s->node->out_count; i++)
        s->out[i] = state;
    return infer_operand(s, RECURRENT_GATES, &(Type){ELEM_F32, 3, {x->dim[0], batch, gates}}) &&
           infer_operand(s, RECURRENT_WEIGHT, &(Type){ELEM_F32, 2, {gates, dim_of(hidden)}}) &&
           infer_operand(s, RECURRENT_HIDDEN, &state) && infer_operand(s, RECURRENT_CELL, &state) &&
           infer_operand(s, RECURRENT_LENGTHS, &(Type){ELEM_I32, 1, {batch}}) &&
           infer_operand(s, RECURRENT_EXTRA, &extra);
}

/* One sequence in one direction. */
typedef struct {
    const Eval *e;
    int64_t size, direction;
    const float *x, *extra; /* x is this step's gates */
    float *h, *c, *spare;
} Sequence;

/* The share of `state` in one unit of one gate. */
static float product(const Sequence *s, const float *state, int gate, int64_t unit) {
    const Tensor *w = s->e->in[RECURRENT_WEIGHT];
    int64_t row = (s->direction * gate_count(s->e->node) + gate) * s->size + unit, exact = 0;
    float real = 0, step = w->quant ? qcc_symmetric_scale(state, s->size) : 0;
    for (int64_t k = 0; k < s->size; k++)
        if (w->quant)
            exact += (qcc_quantize(state[k], 1 / step, 128) - 128) *
                     tensor_get_int(w, row * s->size + k);
        else
            real = fmaf(state[k], ((float *)w->data)[row * s->size + k], real);
    return w->quant ? (float)exact * (w->quant->scale[row % w->quant->count] * step) : real;
}

static float gate_sum(const Sequence *s, int gate, int64_t unit) {
    return s->x[gate * s->size + unit] + product(s, s->h, gate, unit);
}

static float extra_at(const Sequence *s, int part, int64_t unit) {
    return s->extra ? s->extra[part * s->size + unit] : 0;
}

static void lstm_step(const Sequence *s, float *y) {
    for (int64_t u = 0; u < s->size; u++) {
        float input = qcc_sigmoid(fmaf(extra_at(s, 0, u), s->c[u], gate_sum(s, 0, u)));
        float forget = qcc_sigmoid(fmaf(extra_at(s, 1, u), s->c[u], gate_sum(s, 1, u)));
        s->c[u] = fmaf(forget, s->c[u], input * qcc_tanh(gate_sum(s, 2, u)));
        y[u] = qcc_sigmoid(fmaf(extra_at(s, 2, u), s->c[u], gate_sum(s, 3, u))) * qcc_tanh(s->c[u]);
    }
}

static void gru_step(const Sequence *s, float *y) {
    bool reset_first = ((const RecurrentAttrs *)s->e->attrs)->reset_first;
    for (int64_t u = 0; reset_first && u < s->size; u++)
        s->spare[u] = qcc_sigmoid(gate_sum(s, 1, u)) * s->h[u];
    for (int64_t u = 0; u < s->size; u++) {
        float share = product(s, reset_first ? s->spare : s->h, 2, u) + extra_at(s, 0, u);
        float reset = reset_first ? 1 : qcc_sigmoid(gate_sum(s, 1, u));
        float candidate = qcc_tanh(fmaf(reset, share, s->x[2 * s->size + u]));
        y[u] = fmaf(qcc_sigmoid(gate_sum(s, 0, u)), s->h[u] - candidate, candidate);
    }
}

static void run_sequence(Eval *e, int64_t direction, int64_t sample, int64_t length, float *spare) {
    const Tensor *x = e->in[RECURRENT_GATES], *extra = e->in[RECURRENT_EXTRA], *y = &e->out[0];
    int64_t size = e->out[1].shape[2], batch = x->shape[1],
            state = (direction * batch + sample) * size;
    bool lstm = e->node->op == OP_LSTM;
    Sequence s = {e, size, direction, .h = (float *)e->out[1].data + state, .spare = spare};
    s.c = lstm ? (float *)e->out[2].data + state : NULL;
    s.extra = extra ? (float *)extra->data + direction * extra->shape[1] : NULL;
    bool reverse = direction || ((const RecurrentAttrs *)e->attrs)->direction == DIRECTION_REVERSE;
    for (int64_t i = 0; i < length; i++) {
        int64_t row = (reverse ? length - 1 - i : i) * batch + sample;
        float *result = (float *)y->data + row * y->shape[2] + direction * size;
        s.x = (float *)x->data + row * x->shape[2] + direction * gate_count(e->node) * size;
        (lstm ? lstm_step : gru_step)(&s, result);
        memcpy(s.h, result, (size_t)size * sizeof(float));
    }
}

static bool eval(Eval *e) {
    const Tensor *lengths = e->in[RECURRENT_LENGTHS];
    for (int i = 1; i < e->node->out_count; i++) {
        const Tensor *first = e->in[i == 1 ? RECURRENT_HIDDEN : RECURRENT_CELL];
        if (first)
            memcpy(e->out[i].data, first->data, tensor_bytes(first));
    }
    float *spare = NEW_ARRAY(e->arena, float, e->out[1].shape[2]);
    for (int64_t sample = 0; sample < e->out[0].shape[1]; sample++) {
        int64_t length = lengths ? tensor_get_int(lengths, sample) : e->out[0].shape[0];
        if (length < 0 || length > e->out[0].shape[0])
            return node_error(e->node, e->diag, "length %" PRId64 " is out of range", length);
        for (int64_t direction = 0; direction < e->out[1].shape[0]; direction++)
            run_sequence(e, direction, sample, length, spare);
    }
    return true;
}

static Dim macs(Arena *arena, const Node *n) {
    return dim_mul(arena, type_elements(arena, &n->in[RECURRENT_GATES]->type),
                   n->in[RECURRENT_WEIGHT]->type.dim[1]);
}

static const char *const directions[] = {"forward", "reverse", "both", NULL};
static const AttrDesc lstm_schema[] = {
    ATTR(RecurrentAttrs, direction, ATTR_ENUM, .choices = directions), {0}};
static const AttrDesc gru_schema[] = {
    ATTR(RecurrentAttrs, direction, ATTR_ENUM, .choices = directions),
    ATTR(RecurrentAttrs, reset_first, ATTR_BOOL),
    {0}};

#define RECURRENT(op, operand_count, result_count)                                                 \
    const OpDesc op_##op = {                                                                       \
        .name = #op,                                                                               \
        .inputs = (operand_count),                                                                 \
        .optional_inputs = (operand_count)-2,                                                      \
        .outputs = (result_count),                                                                 \
        OP_ATTRS(RecurrentAttrs, op##_schema),                                                     \
        .infer = infer,                                                                            \
        .eval = eval,                                                                              \
        .macs = macs,                                                                              \
        .quant = QUANT_WEIGHTS,                                                                    \
        .operands = {.weight = 1 << RECURRENT_WEIGHT},                                             \
    }

RECURRENT(lstm, 6, 3);
RECURRENT(gru, 5, 2);
