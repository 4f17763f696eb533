/* A recurrent layer as a linear layer over all steps, and then the recurrence. */
#include "compiler/import/lower.h"
#include "ir/eval.h"

typedef struct {
    Dim directions, gates, units;
    Value *order;
} Gates;

/* [directions, gates, units, columns], with the gates in our order. */
static Value *by_gate(Importer *im, Value *v, Gates g, Dim columns) {
    return lower_gather(im, lower_reshape(im, v, DIMS(g.directions, g.gates, g.units, columns)),
                        g.order, 1);
}

static Value *weight_matrix(Importer *im, Value *w, Gates g) {
    w = by_gate(im, w, g, w->type.dim[import_axis(im, -1, w->type.rank)]);
    return lower_folded(im, lower_flatten(im, w, 0, 3));
}

static Value *bias_vector(Importer *im, Value *bias) {
    return bias ? lower_folded(im, lower_as_vector(im, bias)) : NULL;
}

static Value *sum_of(Importer *im, Value *a, Value *b) {
    return a && b ? lower_binary(im, OP_ADD, a, b) : a ? a : b;
}

bool lower_is_zero_state(Value *state) {
    while (state->def->op == OP_EXPAND || state->def->op == OP_RESHAPE)
        state = state->def->in[0];
    const Tensor *t = value_known_tensor(state);
    return t && tensor_elements(t) == 1 && tensor_get(t, 0) == 0;
}

static Value *unless_zero(Value *state) {
    return state && !lower_is_zero_state(state) ? state : NULL;
}

Node *lower_recurrent(Importer *im, Opcode op, Value *x, const Recurrent *r) {
    const Type *w = &r->hidden_weight->type;
    Gates g = {dim_of(r->attrs.direction == DIRECTION_BOTH ? 2 : 1), dim_of(r->gate_order.count),
               w->dim[import_axis(im, -1, w->rank)],
               lower_vector(im, ELEM_I64, import_dims_of(im, r->gate_order))};
    Value *bias = r->input_bias ? by_gate(im, r->input_bias, g, dim_of(1)) : NULL;
    Value *hidden_bias = r->hidden_bias ? by_gate(im, r->hidden_bias, g, dim_of(1)) : NULL;
    Value *extra = r->peepholes ? lower_folded(im, r->peepholes) : NULL;
    if (op == OP_GRU && hidden_bias && !r->attrs.reset_first) {
        /* The reset gate scales the candidate's share of this bias, so that stays apart. */
        extra = lower_take(im, hidden_bias, 1, dim_of(2), dim_of(1), 1);
        extra = lower_folded(im, lower_flatten(im, extra, 1, 4));
        hidden_bias = lower_take(im, hidden_bias, 1, dim_of(0), dim_of(2), 1);
        hidden_bias = lower_pad_axis(im, hidden_bias, 1, dim_of(0), dim_of(1), NULL);
    }
    Value *operands[] = {
        [RECURRENT_GATES] = LOWER(im, OP_LINEAR, NULL, x, weight_matrix(im, r->input_weight, g),
                                  bias_vector(im, sum_of(im, bias, hidden_bias))),
        [RECURRENT_WEIGHT] = weight_matrix(im, r->hidden_weight, g),
        [RECURRENT_HIDDEN] = unless_zero(r->hidden),
        [RECURRENT_LENGTHS] = r->lengths ? lower_cast(im, r->lengths, ELEM_I32) : NULL,
        [RECURRENT_EXTRA] = extra,
        [RECURRENT_CELL] = unless_zero(r->cell),
    };
    return lower_node(im, op, &r->attrs, op == OP_LSTM ? RECURRENT_CELL + 1 : RECURRENT_CELL,
                      operands);
}
