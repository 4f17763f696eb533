/* Paddle's rnn: a stack of LSTM or GRU layers, time-major. */
#include "compiler/import/paddle/paddle.h"

#include <inttypes.h>

/* WeightList holds the matrices, and then the biases; each for every layer and direction in turn,
 * as the input's and then the hidden state's. */
typedef struct {
    Values weights;
    int layers, directions;
} Stack;

static Value *both_directions(Importer *im, const Stack *s, int first) {
    Values parts = {0};
    for (int i = 0; i < s->directions; i++)
        LIST_PUSH(im->arena, &parts, s->weights.items[first + 2 * i]);
    return lower_concat(im, parts, 0);
}

static Value *first_state(Importer *im, const Stack *s, Value *states, int layer) {
    if (lower_is_zero_state(states))
        return NULL;
    return lower_take(im, states, 0, dim_of((int64_t)layer * s->directions), dim_of(s->directions),
                      1);
}

static Stack stack_of(Importer *im) {
    Stack s = {import_slot_list(im, "WeightList"), 0, import_int(im, "is_bidirec", 0) ? 2 : 1};
    int64_t layers = import_int(im, "num_layers", 1);
    s.layers = s.weights.count / (4 * s.directions);
    if (!s.layers || layers != s.layers || s.weights.count % (4 * s.directions))
        import_fail(im, "%d weights do not fit %" PRId64 " layers", s.weights.count, layers);
    /* The weights tell the sizes, and dropout is off. */
    import_attr(im, "input_size");
    import_attr(im, "hidden_size");
    import_attr(im, "dropout_prob");
    return s;
}

static Recurrent layer_of(Importer *im, const Stack *s, int layer, Values states) {
    static const int64_t lstm_gates[] = {0, 1, 2, 3}, gru_gates[] = {1, 0, 2};
    int matrices = 2 * layer * s->directions, biases = s->weights.count / 2 + matrices;
    Value *lengths = import_optional_slot(im, "SequenceLength");
    bool is_lstm = states.count == 2;
    return (Recurrent){both_directions(im, s, matrices),
                       both_directions(im, s, matrices + 1),
                       both_directions(im, s, biases),
                       both_directions(im, s, biases + 1),
                       is_lstm ? (Ints){4, lstm_gates} : (Ints){3, gru_gates},
                       first_state(im, s, states.items[0], layer),
                       is_lstm ? first_state(im, s, states.items[1], layer) : NULL,
                       lengths ? lower_cast(im, lengths, ELEM_I32) : NULL,
                       .attrs = {s->directions == 2 ? DIRECTION_BOTH : DIRECTION_FORWARD}};
}

static void rnn(Importer *im) {
    static const char *const modes[] = {"GRU", "LSTM", NULL};
    bool is_lstm = import_choice(im, "mode", modes, 1);
    Stack s = stack_of(im);
    Values states = import_slot_list(im, "PreState"), last[2] = {0};
    if (states.count != 1 + is_lstm)
        import_fail(im, "it needs %d first states", 1 + is_lstm);
    Value *y = import_slot(im, "Input");
    for (int layer = 0; layer < s.layers; layer++) {
        Recurrent r = layer_of(im, &s, layer, states);
        Node *n = lower_recurrent(im, is_lstm ? OP_LSTM : OP_GRU, y, &r);
        y = n->out[0];
        for (int i = 0; i < states.count; i++)
            LIST_PUSH(im->arena, &last[i], n->out[1 + i]);
    }
    for (int i = 0; i < states.count; i++)
        states.items[i] = lower_concat(im, last[i], 0);
    paddle_result(im, y);
    paddle_results(im, "State", states);
}

const ImportRow paddle_recurrent_rows[] = {
    {"rnn", rnn, .limits = "LSTM and GRU"},
    {0},
};
