#include "ir/graph.h"
#include "ir/map.h"

#include <string.h>

static bool may_read_quantized(const Node *n, int operand) {
    const OpDesc *d = n->desc;
    unsigned bit = operand < 32 ? 1U << operand : 0;
    if (n->in[operand]->type.elem == ELEM_I8)
        return n->op == OP_DEQUANTIZE || d->operands.weight & bit;
    return d->quant == QUANT_ABSORBS || (d->quant == QUANT_KEEPS_SCALE && operand == 0) ||
           (d->operands.activations | d->operands.absorbed) & bit;
}

bool node_keeps_scales(Arena *arena, const Node *n, const Quant *from, const Quant *to) {
    if (!from || !to || from->count == 1)
        return quant_equal(from, to);
    const Type *t = &n->out[0]->type;
    if (t->rank < 1 || !dim_is_constant(t->dim[t->rank - 1]) || !n->desc->channel_map)
        return false;
    enum { MOST_CHANNELS = 1 << 24 };
    int64_t channels = t->dim[t->rank - 1].value;
    if (channels > MOST_CHANNELS)
        return false;
    int *source = NEW_ARRAY(arena, int, channels);
    if ((to->count != 1 && to->count != channels) || !n->desc->channel_map(n, source))
        return false;
    for (int c = 0; c < channels; c++)
        if (to->scale[c % to->count] != from->scale[source[c]] ||
            to->zero_point[c % to->count] != from->zero_point[source[c]])
            return false;
    return true;
}

static bool keeps_scales(Arena *arena, const Node *n) {
    const Type *from = &n->in[0]->type;
    if (!from->quant && n->desc->flags & OP_QUANTIZES)
        return true;
    /* A table of weights is read as float. */
    return from->elem == ELEM_I8 ? !n->quant : node_keeps_scales(arena, n, from->quant, n->quant);
}

/* The kernels rely on these. */
static const char *quantization_fault(Arena *arena, const Node *n) {
    const OpDesc *d = n->desc;
    bool first_quantized = n->in_count && n->in[0] && n->in[0]->type.quant;
    for (int i = 0; i < n->in_count; i++) {
        const Quant *q = n->in[i] ? n->in[i]->type.quant : NULL;
        unsigned bit = i < 32 ? 1U << i : 0;
        if (q && !may_read_quantized(n, i))
            return arena_printf(arena, "operand %d cannot be quantized", i);
        if (d->quant != QUANT_INTEGER || !((d->operands.activations | d->operands.weight) & bit))
            continue;
        if ((q != NULL) != first_quantized)
            return "it multiplies a quantized operand with a float one";
        if (q && d->operands.weight & bit &&
            (!value_constant(n->in[i]) || n->in[i]->type.elem != ELEM_I8))
            return "its weight must be an i8 constant";
        if (q && q->count > 1 && d->operands.activations & ~d->operands.per_channel & bit)
            return arena_printf(arena, "operand %d cannot have a scale per channel", i);
    }
    if (n->quant && (d->quant == QUANT_FLOAT || d->quant == QUANT_WEIGHTS))
        return "its result cannot be quantized";
    if (d->quant == QUANT_KEEPS_SCALE && n->in[0] && !keeps_scales(arena, n))
        return "its result must keep the scales of its operand";
    if (n->op == OP_QUANTIZE && !n->quant)
        return "its result has no scales";
    if (n->op == OP_DEQUANTIZE && (n->quant || !first_quantized))
        return "it must take a quantized operand to f32";
    return NULL;
}

static const char *edge_fault(const Node *n, const bool *defined) {
    for (int i = 0; i < n->in_count; i++) {
        const Use *use = &n->in_uses[i];
        if (n->in[i] && (n->in[i]->def->graph != n->graph || !defined[n->in[i]->id]))
            return "it reads a value that is not defined before it";
        if (n->in[i] && (use->previous ? use->previous->next : n->in[i]->uses) != use)
            return "it is missing from an operand's uses";
    }
    for (int i = 0; i < n->out_count; i++)
        FOR_EACH_USE (use, n->out[i])
            if (use->node->erased || use->node->in[use->operand] != n->out[i])
                return "a result has a stale use";
    return NULL;
}

static const char *type_fault(Arena *arena, Node *n) {
    Type *before = NEW_ARRAY(arena, Type, n->out_count);
    for (int i = 0; i < n->out_count; i++)
        before[i] = n->out[i]->type;
    if (!node_infer(n))
        return "its operands or attributes are wrong";
    for (int i = 0; i < n->out_count; i++)
        if (!type_equal(&before[i], &n->out[i]->type))
            return arena_printf(arena, "its result is typed %s, but is %s",
                                type_text(arena, &before[i]), type_text(arena, &n->out[i]->type));
    return NULL;
}

static const char *port_fault(Arena *arena, Node *n, Map *names) {
    if (n->op != OP_INPUT && n->op != OP_OUTPUT)
        return NULL;
    const char *key = arena_printf(arena, "%s %s", n->desc->name, port_name(n));
    if (map_get(names, key))
        return "its name is taken";
    map_put(arena, names, key, n);
    return NULL;
}

bool graph_verify(Graph *g, const char *stage) {
    Arena *arena = arena_create();
    bool *defined = NEW_ARRAY(arena, bool, g->value_ids), sound = !g->failed;
    Map names = {0};
    for (Node *n = g->first; n && sound; n = node_next(n)) {
        const char *fault = edge_fault(n, defined);
        fault = fault ? fault : type_fault(arena, n);
        fault = fault ? fault : quantization_fault(arena, n);
        fault = fault ? fault : port_fault(arena, n, &names);
        if (fault)
            sound =
                diag_error(g->diag, "invalid graph after %s: %s: %s", stage, node_label(n), fault);
        for (int i = 0; i < n->out_count; i++)
            defined[n->out[i]->id] = true;
    }
    arena_free(arena);
    return sound;
}
