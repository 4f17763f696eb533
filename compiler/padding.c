#include "compiler/padding.h"

#include "ir/build.h"
#include "ir/eval.h"

enum { KEYS = 1, MASK = 3 }; /* operands of attention */

/* Exporters spell minus infinity in many ways; the mildest is -10000. */
static const float HIDING = -1000.0f;

typedef struct {
    Dim batch, positions, rows;
    const bool *hidden; /* NULL if no position is */
} Sequence;

struct Padding {
    Graph *masks; /* gives the mask of each sequence, and then its batch size and length */
    LIST(Sequence) sequences;
};

typedef enum { FROM_INPUT = 1, FROM_PRODUCT = 2 } Origin;

static const unsigned *find_origins(Arena *arena, const Graph *g) {
    unsigned *origins = NEW_ARRAY(arena, unsigned, g->node_ids);
    FOR_EACH_NODE (n, g) {
        origins[n->id] = n->op == OP_INPUT ? FROM_INPUT : n->desc->macs ? FROM_PRODUCT : 0;
        for (int i = 0; i < n->in_count; i++)
            origins[n->id] |= n->in[i] ? origins[n->in[i]->def->id] : 0;
    }
    return origins;
}

static Sequence *find_sequence(const Padding *padding, const Type *t) {
    for (int i = 0; i < padding->sequences.count; i++) {
        Sequence *s = &padding->sequences.items[i];
        if (t->rank == 2 ? dim_equal(t->dim[0], s->rows) && !dim_equal(s->rows, s->batch)
                         : t->rank == 3 && dim_equal(t->dim[0], s->batch) &&
                               dim_equal(t->dim[1], s->positions))
            return s;
    }
    return NULL;
}

static void add_sequence(Padding *padding, Node *attention) {
    Graph *g = padding->masks;
    const Type *keys = &attention->in[KEYS]->type;
    int index = padding->sequences.count;
    LIST_PUSH(g->arena, &padding->sequences,
              (Sequence){keys->dim[0], keys->dim[1], type_product(g->arena, keys, 0, 2)});
    build_output(g, arena_printf(g->arena, "mask %d", index), attention->in[MASK]);
    build_output(g, arena_printf(g->arena, "shape %d", index),
                 build_dims(g, ELEM_I64, INTS(2), (Dims){2, keys->dim}));
}

Padding *padding_create(Arena *arena, const Graph *g) {
    Padding *padding = NEW(arena, Padding);
    Graph *masks = padding->masks = graph_copy(arena, g);
    while (masks->outputs.count)
        node_erase(masks->outputs.items[0]);
    /* A mask that the inputs do not decide is part of the model, and a learnt one is a result. */
    const unsigned *origins = find_origins(arena, masks);
    FOR_EACH_NODE (n, masks)
        if (n->op == OP_ATTENTION && n->in[MASK] && origins[n->in[MASK]->def->id] == FROM_INPUT &&
            !find_sequence(padding, &n->in[KEYS]->type))
            add_sequence(padding, n);
    graph_sweep(masks);
    return padding;
}

static bool hides(const Tensor *mask, int64_t sample, int64_t position) {
    int64_t queries = mask->shape[1] * mask->shape[2], keys = mask->shape[3];
    const float *x = (const float *)mask->data + sample % mask->shape[0] * queries * keys;
    for (int64_t query = 0; query < queries; query++)
        if (!(x[query * keys + position % keys] < HIDING))
            return false;
    return true;
}

static const bool *find_hidden(Arena *arena, const Tensor *mask, int64_t batch, int64_t length) {
    bool *hidden = NEW_ARRAY(arena, bool, batch *length);
    int64_t count = 0;
    for (int64_t row = 0; tensor_elements(mask) && row < batch * length; row++) {
        hidden[row] = hides(mask, row / length, row % length);
        count += hidden[row];
    }
    /* A mask that hides everything, as one of random zeros does, is no padding. */
    return count > 0 && count < batch * length ? hidden : NULL;
}

bool padding_update(Padding *padding, Arena *arena, const Tensor *inputs, Diag *diag) {
    Tensor *out = NEW_ARRAY(arena, Tensor, padding->masks->outputs.count);
    if (padding->sequences.count && !graph_eval(arena, padding->masks, inputs, out, diag))
        return false;
    for (int i = 0; i < padding->sequences.count; i++, out += 2)
        padding->sequences.items[i].hidden =
            find_hidden(arena, &out[0], tensor_get_int(&out[1], 0), tensor_get_int(&out[1], 1));
    return true;
}

const bool *padding_hidden_rows(const Padding *padding, const Type *type) {
    const Sequence *s = find_sequence(padding, type);
    return s ? s->hidden : NULL;
}
