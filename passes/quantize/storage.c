#include "passes/quantize/storage.h"

#include "passes/quantize/portable.h"
#include "passes/quantize/roles.h"

#include <math.h>

typedef struct {
    bool leads_to_int8; /* through operators that take u8 */
    bool needs_float;
    bool is_lifted; /* for accuracy's sake, so no earlier copy of its elements may be rounded */
    bool comes_from_int8;
} Facts;

/* Whether one scale for all channels would cost the average one more than two bits. */
static bool needs_channel_scales(const Range *range) {
    double widest = 0, sum = 0;
    for (int c = 0; range && c < range->count; c++) {
        double width = (double)range->max[c] - range->min[c];
        widest = fmax(widest, width);
        sum += width;
    }
    return range && widest * range->count > 4 * sum;
}

/* A gate or an offset is small beside what it is spread over: 8 bits would save no time. */
static bool is_broadcast(const Use *use) {
    const Node *n = use->node;
    return n->desc->flags & OP_ELEMENTWISE &&
           !type_same_shape(&n->in[use->operand]->type, &n->out[0]->type);
}

static void add_use(Arena *arena, const Use *use, const Facts *all, Facts *facts) {
    const Node *n = use->node;
    bool is_residual = has_operand(n->desc->operands.absorbed, use->operand);
    facts->is_lifted |=
        (n->float_reason && !is_residual) || (use_only_moves(use) && all[n->out[0]->id].is_lifted);
    if (use_is_multiplied(use) && node_is_for_int8(n)) {
        facts->leads_to_int8 = true;
    } else if (!use_absorbs(use) && !use_keeps_scale(use)) {
        facts->needs_float = true;
    } else {
        const Facts *result = &all[n->out[0]->id];
        facts->leads_to_int8 |= result->leads_to_int8 && !is_broadcast(use);
        /* A need passes back through a float tail, and through a plain move, which cannot convert.
         * It does not run along a chain of residuals. */
        bool only_moved = use_keeps_scale(use) && value_only_user(n->in[0]);
        facts->needs_float |=
            result->needs_float && (only_moved || !result->leads_to_int8) && !node_is_for_int8(n);
        facts->needs_float |= use_keeps_scale(use) && !node_channel_map(arena, n) &&
                              needs_channel_scales(n->in[0]->range);
    }
}

static bool comes_from_int8(const Node *n, const Facts *all, const bool *stored) {
    if (n->desc->quant == QUANT_KEEPS_SCALE)
        return stored[n->in[0]->id];
    for (int i = 0; n->desc->quant == QUANT_ABSORBS && i < n->in_count; i++)
        if (n->in[i] && all[n->in[i]->id].comes_from_int8)
            return true;
    /* A layer in float can write u8 as cheaply as its neighbours do. */
    return n->desc->quant == QUANT_INTEGER && !n->in[0]->type.quant;
}

const bool *storage_plan(Arena *arena, const Graph *g) {
    Facts *all = NEW_ARRAY(arena, Facts, g->value_ids);
    bool *stored = NEW_ARRAY(arena, bool, g->value_ids);
    FOR_EACH_NODE_REVERSED (n, g) {
        if (!n->out_count)
            continue;
        Facts *facts = &all[n->out[0]->id];
        facts->needs_float = n->out[0]->type.elem != ELEM_F32;
        facts->is_lifted = n->float_result != NULL;
        if (!facts->needs_float)
            FOR_EACH_USE (use, n->out[0])
                add_use(arena, use, all, facts);
    }
    FOR_EACH_NODE (n, g) {
        if (!n->out_count)
            continue;
        const Value *v = n->out[0];
        Facts *facts = &all[v->id];
        facts->comes_from_int8 = comes_from_int8(n, all, stored);
        stored[v->id] = v->range && facts->comes_from_int8 && facts->leads_to_int8 &&
                        !facts->needs_float && !facts->is_lifted;
        stored[v->id] = portable_stores(n, stored[v->id]);
    }
    return stored;
}
