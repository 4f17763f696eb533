/* ONNX's LSTM, GRU and RNN. */
#include "compiler/import/onnx/onnx.h"

#include <strings.h>

enum { X, INPUT_WEIGHT, HIDDEN_WEIGHT, BIASES, LENGTHS, HIDDEN, CELL, PEEPHOLES };

/* Swaps the first two axes if the node's layout has the batch first. */
static Value *time_major(Importer *im, Value *v) {
    return import_int(im, "layout", 0) && v ? lower_move_axis(im, v, 0, 1) : v;
}

static void require_activations(Importer *im, const char *const *usual, int count) {
    const SourceAttr *given = import_attr(im, "activations");
    for (int i = 0; given && i < given->strings.count; i++)
        if (strcasecmp(given->strings.items[i], usual[i % count]) != 0)
            import_refuse(im, "the activation %s is not supported in place of %s",
                          given->strings.items[i], usual[i % count]);
    /* The usual activations have no parameters. */
    import_attr(im, "activation_alpha");
    import_attr(im, "activation_beta");
}

static Recurrent layer_of(Importer *im) {
    static const char *const directions[] = {[DIRECTION_FORWARD] = "forward",
                                             [DIRECTION_REVERSE] = "reverse",
                                             [DIRECTION_BOTH] = "bidirectional",
                                             NULL};
    /* The weights' shapes say the same. */
    import_attr(im, "hidden_size");
    Recurrent r = {.input_weight = import_input(im, INPUT_WEIGHT),
                   .hidden_weight = import_input(im, HIDDEN_WEIGHT),
                   .lengths = import_optional(im, LENGTHS),
                   .hidden = time_major(im, import_optional(im, HIDDEN)),
                   .attrs.direction =
                       import_choice(im, "direction", directions, DIRECTION_FORWARD)};
    if (import_optional(im, BIASES)) {
        Values halves = lower_split_evenly(im, import_input(im, BIASES), 1, 2);
        r.input_bias = halves.items[0];
        r.hidden_bias = halves.items[1];
    }
    return r;
}

static void run(Importer *im, Opcode op, const Recurrent *r) {
    const Node *n = lower_recurrent(im, op, time_major(im, import_input(im, X)), r);
    const Dim *y = n->out[0]->type.dim, *last = n->out[1]->type.dim;
    Value *steps = lower_reshape(im, n->out[0], DIMS(y[0], y[1], last[0], last[2]));
    import_result(im, 0, lower_move_axis(im, steps, 1, import_int(im, "layout", 0) ? 0 : 2));
    for (int i = 1; i < n->out_count; i++)
        import_result(im, i, time_major(im, n->out[i]));
}

static void lstm(Importer *im) {
    require_activations(im, (const char *[]){"Sigmoid", "Tanh", "Tanh"}, 3);
    if (import_int(im, "input_forget", 0))
        import_refuse(im, "input_forget is not supported");
    /* ONNX has input, output, forget, candidate. */
    Recurrent r = layer_of(im);
    r.gate_order = INTS(0, 2, 3, 1);
    r.cell = time_major(im, import_optional(im, CELL));
    if (import_optional(im, PEEPHOLES)) {
        Value **parts = lower_split_evenly(im, import_input(im, PEEPHOLES), 1, 3).items;
        r.peepholes = lower_concat(im, (Values){(Value *[]){parts[0], parts[2], parts[1]}, 3}, 1);
    }
    run(im, OP_LSTM, &r);
}

static void gru(Importer *im) {
    require_activations(im, (const char *[]){"Sigmoid", "Tanh"}, 2);
    Recurrent r = layer_of(im);
    r.gate_order = INTS(0, 1, 2);
    r.attrs.reset_first = !import_int(im, "linear_before_reset", 0);
    run(im, OP_GRU, &r);
}

static Value *after_gate(Importer *im, Value *v, Dim units, float fill) {
    return lower_pad_axis(im, v, 1, units, dim_of(0), lower_scalar(im, ELEM_F32, fill));
}

/* A GRU whose biases hold the update gate at 0 and the reset gate at 1. */
static void rnn(Importer *im) {
    enum { SATURATED = 128 };
    require_activations(im, (const char *[]){"Tanh"}, 1);
    Recurrent r = layer_of(im);
    if (r.hidden_weight->type.rank != 3)
        import_fail(im, "its weights must have rank 3");
    const Dim *d = r.hidden_weight->type.dim, two_gates = dim_add(im->arena, d[1], d[1]);
    Value *bias = r.input_bias ? lower_binary(im, OP_ADD, r.input_bias, r.hidden_bias)
                               : lower_filled(im, ELEM_F32, 0, DIMS(d[0], d[1]));
    r.input_bias = after_gate(im, after_gate(im, bias, d[1], SATURATED), d[1], -SATURATED);
    r.hidden_bias = NULL;
    r.input_weight = after_gate(im, r.input_weight, two_gates, 0);
    r.hidden_weight = after_gate(im, r.hidden_weight, two_gates, 0);
    r.gate_order = INTS(0, 1, 2);
    run(im, OP_GRU, &r);
}

const ImportRow onnx_recurrent_rows[] = {
    {"GRU", gru, .limits = "default activations, no `clip`"},
    {"LSTM", lstm, .limits = "default activations, no `clip` or `input_forget`"},
    {"RNN", rnn, .limits = "`Tanh`, no `clip`"},
    {0},
};
