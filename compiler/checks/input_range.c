#include "compiler/checks/input_range.h"

#include "passes/quantize/roles.h"

#include <math.h>

/* A mask or a photo's size is never multiplied, so it is never rounded to 8 bits either. */
static bool leads_to_product(Arena *arena, const Value *input) {
    const Graph *g = input->def->graph;
    bool *reached = NEW_ARRAY(arena, bool, g->value_ids);
    reached[input->id] = true;
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->in_count; i++) {
            if (!n->in[i] || !reached[n->in[i]->id])
                continue;
            if (use_is_multiplied(&n->in_uses[i]))
                return true;
            for (int k = 0; !n->desc->macs && k < n->out_count; k++)
                reached[n->out[k]->id] = n->out[k]->type.elem == ELEM_F32;
        }
    return false;
}

const InputRange *input_ranges_of(Arena *arena, const Graph *g) {
    InputRange *ranges = NEW_ARRAY(arena, InputRange, g->inputs.count);
    for (int i = 0; i < g->inputs.count; i++) {
        const Value *v = g->inputs.items[i]->out[0];
        int count = v->range && leads_to_product(arena, v) ? v->range->count : 0;
        for (int c = 0; c < count; c++)
            ranges[i] = (InputRange){fmin(ranges[i].low, v->range->min[c]),
                                     fmax(ranges[i].high, v->range->max[c])};
    }
    return ranges;
}
