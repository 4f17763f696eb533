/* LSTM and GRU, which ONNX has in float only, and with the input's weights inside. */
#include "ir/ops/recurrent.h"

#include "compiler/export/exporter.h"
#include "ir/ops/product.h"

typedef struct {
    int64_t directions, gates, hidden;
} Sizes;

/* From our rows, [directions * gates * hidden, width], to ONNX's. Its LSTM has the gates input,
 * output, forget and candidate. */
static Term *by_gate(Exporter *e, Term *rows, Sizes s, int64_t width) {
    rows = EMIT(e, "Reshape", rows, emit_ints(e, INTS(s.directions, s.gates, -1)));
    if (e->node->op == OP_LSTM)
        rows = with_int(EMIT(e, "Gather", rows, emit_ints(e, INTS(0, 3, 1, 2))), "axis", 1);
    int64_t shape[] = {s.directions, s.gates * s.hidden, width};
    return EMIT(e, "Reshape", rows, emit_ints(e, (Ints){width ? 3 : 2, shape}));
}

static Term *zeros(Exporter *e, Ints shape) {
    return term_constant(e->arena, tensor_create(e->arena, ELEM_F32, shape.count, shape.items));
}

/* The layer that makes the gates, if ONNX's operator can do its work. */
static const Node *input_layer(const Node *n) {
    const Node *layer = n->in[RECURRENT_GATES]->def;
    if (layer->op != OP_LINEAR || ((const LayerAttrs *)layer->attrs)->act ||
        layer->in[LAYER_RESIDUAL])
        return NULL;
    return layer->in[LAYER_INPUT]->type.quant ? NULL : layer;
}

typedef struct {
    Term *x, *weight, *bias;
    int64_t width;
} Inputs;

/* Gates that are already computed go through an identity matrix. */
static Inputs inputs_of(Exporter *e, int64_t rows) {
    const Node *n = e->node, *layer = input_layer(n);
    if (!layer)
        return (Inputs){
            export_plain_operand(e, RECURRENT_GATES),
            EMIT(e, "EyeLike", EMIT(e, "ConstantOfShape", emit_ints(e, INTS(rows, rows)))), NULL,
            rows};
    e->node = layer;
    Inputs in = {export_plain_operand(e, LAYER_INPUT), export_plain_operand(e, LAYER_WEIGHT),
                 export_plain_operand(e, LAYER_BIAS), layer->in[LAYER_WEIGHT]->type.dim[1].value};
    e->node = n;
    return in;
}

/* Those of the input, then those of the state. */
static Term *biases(Exporter *e, Term *of_input, Sizes s) {
    Term *none = zeros(e, INTS(s.directions, s.gates * s.hidden));
    Term *extra = e->node->op == OP_GRU ? export_plain_operand(e, RECURRENT_EXTRA) : NULL;
    Term *of_state =
        extra ? emit_concat(e, zeros(e, INTS(s.directions, 2 * s.hidden)), extra, 1) : none;
    return emit_concat(e, of_input ? by_gate(e, of_input, s, 0) : none, of_state, 1);
}

static Term *peepholes(Exporter *e, Sizes s) {
    Term *p = export_plain_operand(e, RECURRENT_EXTRA);
    if (!p)
        return NULL;
    p = EMIT(e, "Reshape", p, emit_ints(e, INTS(s.directions, 3, s.hidden)));
    p = with_int(EMIT(e, "Gather", p, emit_ints(e, INTS(0, 2, 1))), "axis", 1);
    return EMIT(e, "Reshape", p, emit_ints(e, INTS(s.directions, -1)));
}

/* In float, so that a runtime folds the change of order. */
static Term *state_weight(Exporter *e) {
    const Tensor *t = value_constant(e->node->in[RECURRENT_WEIGHT]);
    return t ? term_constant(e->arena, tensor_dequantize(e->arena, t))
             : export_plain_operand(e, RECURRENT_WEIGHT);
}

static void recurrent(Exporter *e) {
    static const char *const directions[] = {"forward", "reverse", "bidirectional"};
    const Node *n = e->node;
    const RecurrentAttrs *a = n->attrs;
    bool lstm = n->op == OP_LSTM;
    Sizes s = {a->direction == DIRECTION_BOTH ? 2 : 1, lstm ? 4 : 3,
               n->in[RECURRENT_WEIGHT]->type.dim[1].value};
    Inputs in = inputs_of(e, s.directions * s.gates * s.hidden);
    Term *node =
        EMIT(e, e->row->name, in.x, by_gate(e, in.weight, s, in.width),
             by_gate(e, state_weight(e), s, s.hidden), biases(e, in.bias, s),
             export_plain_operand(e, RECURRENT_LENGTHS), export_plain_operand(e, RECURRENT_HIDDEN),
             lstm ? export_plain_operand(e, RECURRENT_CELL) : NULL, lstm ? peepholes(e, s) : NULL);
    with_text(with_int(node, "hidden_size", s.hidden), "direction", directions[a->direction]);
    if (!lstm)
        with_int(node, "linear_before_reset", !a->reset_first);
    Term *y = emit_transpose(e, node, INTS(0, 2, 1, 3));
    export_plain_result(e, 0,
                        EMIT(e, "Reshape", y, emit_ints(e, INTS(0, 0, s.directions * s.hidden))));
    for (int i = 1; i < n->out_count; i++)
        export_plain_result(e, i, term_result(node, i, n->out_count));
}

const ExportRow export_recurrent_rows[] = {
    {OP_LSTM, recurrent, "LSTM"}, {OP_GRU, recurrent, "GRU"}, {0}};
