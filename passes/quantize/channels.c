#include "passes/quantize/channels.h"

#include "passes/quantize/portable.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/storage.h"

#include <math.h>

ChannelSet *channels_set(const Channels *channels, const Value *v, int channel) {
    ChannelSet *sets = channels->sets.items;
    int i = channels->first[v->id] + channel;
    while (sets[i].parent != i)
        i = sets[i].parent = sets[sets[i].parent].parent;
    return &sets[i];
}

static void widen(ChannelSet *set, double low, double high) {
    set->low = fmin(set->low, low);
    set->high = fmax(set->high, high);
}

static void join(ChannelSet *a, ChannelSet *b) {
    widen(a, b->low, b->high);
    b->parent = a->parent;
}

static void join_all(const Channels *ch, const Value *v) {
    for (int c = 1; c < channel_count(&v->type); c++)
        join(channels_set(ch, v, 0), channels_set(ch, v, c));
}

/* Makes channels from `begin` up to `end` cover what calibration saw in them. */
static void cover(const Channels *ch, const Value *v, int begin, int end) {
    const Range *r = v->range;
    bool per_channel = r->count == channel_count(&v->type) && r->count > 1;
    double ceiling = v->def->graph->scheme == SCHEME_OWN ? INFINITY : portable_ceiling(v);
    for (int c = begin; c < end; c++)
        if (per_channel)
            widen(channels_set(ch, v, c), r->min[c], fmin(r->max[c], ceiling));
        else
            join(channels_set(ch, v, begin), channels_set(ch, v, c));
    for (int c = 0; !per_channel && begin < end && c < r->count; c++)
        widen(channels_set(ch, v, begin), r->min[c], fmin(r->max[c], ceiling));
}

static void cover_all(const Channels *ch, const Value *v) {
    cover(ch, v, 0, channel_count(&v->type));
}

static void join_kept(const Channels *ch, const Node *n) {
    const Value *from = n->in[0], *to = n->out[0];
    const int *source = channel_count(&from->type) > 1 ? node_channel_map(ch->arena, n) : NULL;
    if (!source)
        join_all(ch, from);
    for (int c = 0; c < channel_count(&to->type); c++)
        join(channels_set(ch, from, source ? source[c] : 0), channels_set(ch, to, c));
    /* A float operand, such as the value to pad with, brings elements of its own. */
    for (int i = 1; i < n->in_count; i++)
        if (n->in[i] && n->in[i]->type.elem == ELEM_F32)
            cover_all(ch, to);
}

static void join_concatenated(const Channels *ch, const Node *n) {
    const Value *to = n->out[0];
    int last = to->type.rank - 1, count = channel_count(&to->type), offset = 0;
    bool side_by_side = node_axis(n) == last && count > 1;
    for (int i = 0; i < n->in_count; i++) {
        const Value *from = n->in[i];
        int width = side_by_side ? (int)from->type.dim[last].value : count;
        int own = channel_count(&from->type);
        if (!ch->stored[from->id])
            cover(ch, to, offset, offset + width);
        for (int c = 0; ch->stored[from->id] && c < (own > width ? own : width); c++)
            join(channels_set(ch, from, c % own), channels_set(ch, to, offset + c % width));
        offset += side_by_side ? width : 0;
    }
}

static bool concatenates(const Node *n) {
    unsigned flags = OP_MOVES_DATA | OP_VARIADIC;
    bool does = (n->desc->flags & flags) == flags && node_axis(n) >= 0;
    for (int i = 0; does && i < n->in_count; i++)
        does = dim_is_constant(n->in[i]->type.dim[n->in[i]->type.rank - 1]);
    return does;
}

/* One that absorbs need not keep the scales, but if it only copies, that spares a rounding. */
static bool copies_operand(const Channels *ch, const Node *n) {
    return n->desc->quant == QUANT_KEEPS_SCALE ||
           (n->desc->quant == QUANT_ABSORBS && ch->stored[n->in[0]->id] &&
            node_channel_map(ch->arena, n));
}

/* Widens each channel until zero lies where it does in the average one. */
static void share_zero_point(const Channels *ch, const Value *v) {
    double below = 0, finest = INFINITY;
    int count = channel_count(&v->type), live = 0;
    bool has_high = false;
    for (int c = 0; c < count; c++) {
        const ChannelSet *set = channels_set(ch, v, c);
        if (set->high == set->low)
            continue;
        below += set->low / (set->low - set->high);
        finest = fmin(finest, (set->high - set->low) / 255);
        has_high |= set->high > 0;
        live++;
    }
    double zero = below > 0 ? fmin(ceil(255 * below / live), 255 - has_high) : 0;
    for (int c = 0; zero > 0 && c < count; c++) {
        ChannelSet *set = channels_set(ch, v, c);
        double step = fmax(fmax(-set->low / zero, set->high / fmax(255 - zero, 1)), finest);
        set->low = -step * zero;
        set->high = step * (255 - zero);
    }
}

static void add_value(Channels *ch, Value *v, bool needs_one_scale) {
    LIST_PUSH(ch->arena, &ch->values, v);
    ch->first[v->id] = ch->sets.count;
    for (int c = 0; c < channel_count(&v->type); c++)
        LIST_PUSH(ch->arena, &ch->sets, (ChannelSet){.parent = ch->first[v->id] + c});
    if (ch->stored[v->id] && copies_operand(ch, v->def))
        join_kept(ch, v->def);
    else if (ch->stored[v->id] && concatenates(v->def))
        join_concatenated(ch, v->def);
    else
        cover_all(ch, v);
    Scheme scheme = v->def->graph->scheme;
    if (needs_one_scale || (scheme != SCHEME_OWN && portable_needs_one_scale(v, ch->stored)))
        join_all(ch, v);
    else if (scheme == SCHEME_PORTABLE)
        share_zero_point(ch, v);
}

Channels channels_join(Arena *arena, const Graph *g) {
    Channels ch = {.arena = arena,
                   .stored = storage_plan(arena, g),
                   .first = NEW_ARRAY(arena, int, g->value_ids)};
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++) {
            bool multiplied = false, needs_one_scale = false;
            FOR_EACH_USE (use, n->out[i])
                if (use_is_multiplied(use) && node_is_for_int8(use->node)) {
                    multiplied = true;
                    needs_one_scale |=
                        !has_operand(use->node->desc->operands.per_channel, use->operand);
                }
            if (multiplied || ch.stored[n->out[i]->id])
                add_value(&ch, n->out[i], needs_one_scale);
        }
    return ch;
}
