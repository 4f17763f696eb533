/* choose-scales: gives each product that cannot be INT8 its reason, and each value that will be
 * held in 8 bits its scales and zero points. */
#include "passes/quantize/balance.h"
#include "passes/quantize/channels.h"
#include "passes/quantize/portable.h"
#include "passes/quantize/quantize.h"
#include "passes/quantize/rounding.h"

#include <math.h>

/* Keeps a scale, its inverse and the product of two of them normal numbers. */
static const double FINEST_STEP = 1e-18, COARSEST_STEP = 1e18;

static const char NOT_FINITE[] = "its weights hold NaN or infinity";

static bool sum_may_overflow(const Node *n) {
    Arena *arena = n->graph->arena;
    Dim results = type_elements(arena, &n->out[0]->type);
    if (!n->desc->macs || dim_is(results, 0))
        return false;
    /* The kernels check a length that depends on the input's shape. */
    Dim length = dim_div(arena, n->desc->macs(arena, n), results);
    int64_t largest_term = n->desc->operands.weight ? 255 * 127 : 255 * 255;
    return dim_is_constant(length) && length.value > INT32_MAX / largest_term;
}

static bool is_usable(const Range *range) {
    for (int c = 0; range && c < range->count; c++)
        if (!(fabs((double)range->max[c] - range->min[c]) < 255 * COARSEST_STEP))
            return false;
    return range && range->count > 0;
}

static const char *reason_for_float(const Node *n) {
    LayerMatrix layer;
    if (n->desc->operands.weight && !view_as_layer(n, &layer))
        return "its weights are not constant";
    if (n->desc->operands.weight && !weights_are_finite(layer.weight))
        return NOT_FINITE;
    if (sum_may_overflow(n))
        return "its sums could overflow 32 bits";
    for (int i = 0; i < n->in_count; i++)
        if (has_operand(n->desc->operands.activations, i) && !n->in[i]->range)
            return "its input has no finite range";
    return NULL;
}

/* A channel that was always zero takes the finest step of its neighbours, which cannot coarsen the
 * weights that they share. */
static void set_steps(const Channels *ch, Scheme scheme) {
    for (ChannelSet *set = ch->sets.items; set && set < ch->sets.items + ch->sets.count; set++)
        set->step = scheme == SCHEME_SYMMETRIC ? fmax(set->high, -set->low) / 127
                                               : (set->high - set->low) / 255;
    for (int i = ch->values.count - 1; i >= 0; i--) {
        const Value *v = ch->values.items[i];
        double finest = INFINITY;
        for (int c = 0; c < channel_count(&v->type); c++)
            if (channels_set(ch, v, c)->step > 0)
                finest = fmin(finest, channels_set(ch, v, c)->step);
        for (int c = 0; c < channel_count(&v->type); c++) {
            ChannelSet *set = channels_set(ch, v, c);
            double fallback = isfinite(finest) ? finest : 1.0 / 255;
            set->step = fmax(set->step > 0 ? set->step : fallback, FINEST_STEP);
        }
    }
}

static bool has_one_set(const Channels *ch, const Value *v) {
    for (int c = 1; c < channel_count(&v->type); c++)
        if (channels_set(ch, v, c) != channels_set(ch, v, 0))
            return false;
    return true;
}

static void add_wishes(const Channels *ch, const Value *v, const LayerMatrix *layer) {
    int count = channel_count(&v->type);
    double *steps = NEW_ARRAY(ch->arena, double, count);
    double *scales = NEW_ARRAY(ch->arena, double, count);
    for (int c = 0; c < count; c++)
        steps[c] = channels_set(ch, v, c)->step;
    balance_scales(layer, steps, scales);
    for (int c = 0; c < count; c++) {
        channels_set(ch, v, c)->wish_sum += 1 / scales[c];
        channels_set(ch, v, c)->wishes++;
    }
}

/* A reader that has no weights to spare wishes for the finest step. */
static void add_plain_wishes(const Channels *ch, const Value *v) {
    for (int c = 0; c < channel_count(&v->type); c++) {
        ChannelSet *set = channels_set(ch, v, c);
        set->wish_sum += 1 / set->step;
        set->wishes++;
    }
}

static void gather_wishes(const Channels *ch, const Value *v) {
    LayerMatrix layer;
    FOR_EACH_USE (use, v) {
        const Node *n = use->node;
        if (use_is_multiplied(use) && node_is_for_int8(n) && view_as_layer(n, &layer) &&
            !has_one_set(ch, v))
            add_wishes(ch, v, &layer);
        else if (ch->stored[v->id] && !(n->desc->flags & OP_MOVES_DATA) && !n->desc->channel_map)
            add_plain_wishes(ch, v);
    }
}

static const Quant *quant_of(Arena *arena, const Channels *ch, const Value *v) {
    int count = has_one_set(ch, v) ? 1 : channel_count(&v->type);
    float *scale = NEW_ARRAY(arena, float, count);
    uint8_t *zero_point = NEW_ARRAY(arena, uint8_t, count);
    for (int c = 0; c < count; c++) {
        const ChannelSet *set = channels_set(ch, v, c);
        /* The harmonic mean leans to the reader that needs the channel most. */
        scale[c] = (float)(set->wishes ? set->wishes / set->wish_sum : set->step);
        zero_point[c] = set->low < 0 ? (uint8_t)rint(255 * set->low / (set->low - set->high)) : 0;
        portable_adjust(v, count, &scale[c], &zero_point[c]);
    }
    Quant *quant = NEW(arena, Quant);
    *quant = (Quant){count, scale, zero_point};
    return quant;
}

bool pass_choose_scales(Graph *g, const PassOptions *options) {
    bool balances =
        !options->quantize || recipe_uses(&options->quantize->recipe, TECHNIQUE_BALANCE);
    FOR_EACH_NODE (n, g) {
        for (int i = 0; i < n->out_count; i++) {
            n->out[i]->chosen = NULL;
            n->out[i]->range = is_usable(n->out[i]->range) ? n->out[i]->range : NULL;
        }
        if (node_is_for_int8(n))
            n->float_reason = reason_for_float(n);
        const Use *weights = node_weights_to_round(n);
        if (weights && !weights_are_finite(value_constant(n->in[weights->operand])))
            n->float_reason = NOT_FINITE;
    }
    Arena *arena = arena_create();
    Channels ch = channels_join(arena, g);
    set_steps(&ch, g->scheme);
    for (int i = 0; balances && i < ch.values.count; i++)
        gather_wishes(&ch, ch.values.items[i]);
    for (int i = 0; i < ch.values.count; i++)
        ch.values.items[i]->chosen = quant_of(g->arena, &ch, ch.values.items[i]);
    arena_free(arena);
    return true;
}
