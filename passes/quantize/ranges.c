/* From extremes to ranges. The next sample exceeds the maximum of n with probability 1 / (n + 1),
 * and one clipped element costs as much as thousands of rounded ones, so ranges get headroom: the
 * more, the further apart the highest maxima lie and the fewer elements were seen. */
#include "passes/quantize/extremes.h"
#include "passes/quantize/methods.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* A channel with fewer elements than this says too little to have a range of its own. */
enum { LEAST_ROWS = 24 };

static double reach(const Tail *tail) {
    return fmax(tail->top[0], 0);
}

static bool is_full(const Tail *tail) {
    return tail->top[TAIL - 1] > -INFINITY;
}

/* The mean excess over the lowest entry, which estimates the scale of an exponential tail. It
 * leaves out the `skipped` highest. */
static double decay(const Tail *tail, int skipped) {
    if (!is_full(tail))
        return reach(tail) / 8;
    double excess = 0;
    for (int i = skipped; i < TAIL - 1; i++)
        excess += (double)tail->top[i] - tail->top[TAIL - 1];
    return excess / (TAIL - 1 - skipped);
}

/* The headroom, in units of decay, at which clipping and rounding such a tail to 255 steps cost the
 * same at the margin: ln(BREAK_EVEN / elements). The logarithm is piecewise linear, since libm's
 * differs between machines. */
static double decays_of_headroom(int64_t elements) {
    const double BREAK_EVEN = 4e5, LN_2 = 0.693, MOST = 6;
    int exponent;
    double fraction = frexp(BREAK_EVEN / (double)elements, &exponent);
    return fmin(fmax((exponent + 2 * fraction - 2) * LN_2, 0), MOST);
}

static float widened(const Tail *tail, double decays) {
    return (float)fmin(fmax(tail->top[0] + decays * decay(tail, 0), 0), FLT_MAX);
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* One side of zero, over a value's channels. */
typedef struct Side {
    const Extremes *extremes;
    const Tail *tails;
    const struct Side *opposite;
    double typical;        /* the median reach of the channels that have any */
    double relative_decay; /* their mean decay over reach */
} Side;

static Side survey_side(const Extremes *e, const Tail *tails, float *scratch) {
    Side side = {e, tails};
    int active = 0;
    for (int c = 0; c < e->channels; c++)
        if (tails[c].top[0] > 0) {
            side.relative_decay += fmin(decay(&tails[c], 0) / reach(&tails[c]), 0.5);
            scratch[active++] = tails[c].top[0];
        }
    qsort(scratch, (size_t)active, sizeof *scratch, compare_floats);
    side.typical = active ? scratch[active / 2] : 0;
    side.relative_decay /= active ? active : 1;
    return side;
}

/* A channel that was hardly ever on this side of zero may yet behave as its neighbours do, unless
 * the other side shows it to be smaller than they are. After a rectifier such as GELU it does not:
 * there, a channel is close to zero because it is switched off. */
static double least_reach(const Side *side, int channel) {
    const Tail *tail = &side->tails[channel], *other = &side->opposite->tails[channel];
    if (!is_full(tail) || tail->top[TAIL - 1] > 0)
        return 0;
    int whole = side->extremes->channels;
    bool rectified = side->tails == side->extremes->above &&
                     reach(&side->tails[whole]) > 4 * reach(&side->opposite->tails[whole]);
    bool known_size = other->top[TAIL - 1] > 0 && !rectified;
    return side->typical * (known_size ? fmin(reach(other) / side->opposite->typical, 1) : 1);
}

/* How far a channel's range goes, as judged without its `skipped` highest samples. */
static double expected_reach(const Side *side, int channel, double decays, int skipped) {
    const Tail *tail = &side->tails[channel];
    double top = tail->top[skipped];
    /* So few samples estimate a decay badly, so the other channels have half the say. */
    double pooled = side->relative_decay * fmax(top, 0);
    double expected = top + decays * (decay(tail, skipped) + pooled) / 2;
    return fmax(expected, least_reach(side, channel));
}

/* The squared error of rounding all elements and clipping each channel's highest sample, had that
 * sample been unseen. */
static double cost_of_headroom(const Side *side, double decays) {
    /* Of one step in 255, less what is exactly zero, and since clipping comes in clusters. */
    const double ROUNDING = 0.2 / (255.0 * 255 * 12);
    double cost = 0;
    for (int c = 0; c < side->extremes->channels; c++) {
        double expected = expected_reach(side, c, decays, 1), seen = reach(&side->tails[c]);
        double width = expected + reach(&side->opposite->tails[c]),
               clipped = fmax(seen - expected, 0);
        double size = fmax(seen, side->typical) + reach(&side->opposite->tails[c]);
        cost += (ROUNDING * (double)side->extremes->rows * width * width + clipped * clipped) /
                (size * size);
    }
    return cost;
}

/* Real tails are not exponential. The more channels there are to try a headroom on, the more that
 * trial counts beside the formula. */
static double validated_decays(const Side *side) {
    const Extremes *e = side->extremes;
    double formula = decays_of_headroom(e->rows), best = 0, least = INFINITY;
    if (!is_full(&side->tails[e->channels]) || side->typical == 0)
        return formula;
    for (int i = 0; i <= 12; i++) {
        double decays = i * i / 4.0, cost = cost_of_headroom(side, decays);
        best = cost < least ? decays : best;
        least = fmin(least, cost);
    }
    enum { FORMULA_WEIGHT = 32 }; /* in channels */
    return (best * e->channels + formula * FORMULA_WEIGHT) / (e->channels + FORMULA_WEIGHT);
}

/* One side of each channel's range, as a distance from zero. */
static void expect_side(const Side *side, const Recipe *recipe, float limit, float *reaches) {
    double decays = validated_decays(side) * recipe_headroom_factor(recipe);
    for (int c = 0; c < side->extremes->channels; c++) {
        int skipped = recipe->leaves_out_highest && is_full(&side->tails[c]);
        reaches[c] = (float)fmin(expected_reach(side, c, decays, skipped), limit);
    }
}

/* Given the whole tensor's reaches in the first entries, narrows them for each channel. */
static void expect_channels(const Extremes *e, const Recipe *recipe, float *down, float *up) {
    float lowest = down[0], highest = up[0];
    Side below = survey_side(e, e->below, down), above = survey_side(e, e->above, up);
    below.opposite = &above;
    above.opposite = &below;
    expect_side(&below, recipe, lowest, down);
    expect_side(&above, recipe, highest, up);
}

/* Likewise, but to each channel's own extremes. */
static void narrow_channels(const Extremes *e, float *down, float *up) {
    for (int c = e->channels - 1; c >= 0; c--) {
        down[c] = (float)fmin(reach(&e->below[c]), down[0]);
        up[c] = (float)fmin(reach(&e->above[c]), up[0]);
    }
}

/* How far the whole tensor's range goes on each side of zero. */
static void reach_by_method(const Extremes *e, const Recipe *recipe, float *down, float *up) {
    const RangeMethod *method = recipe_method(recipe);
    bool widens = method->widens && recipe_uses(recipe, TECHNIQUE_HEADROOM);
    double decays = widens ? decays_of_headroom(e->rows * e->channels) : 0;
    *down = widened(&e->below[e->channels], decays);
    *up = widened(&e->above[e->channels], decays);
    if (method->symmetric && *down > 0)
        *down = *up = fmaxf(*down, *up);
    if (!method->threshold || (*down == 0 && *up == 0))
        return;
    double threshold =
        method->threshold(&(Seen){*down, *up, e->elements, e->peaks, recipe->percentile});
    /* A tensor that is nearly all zeros would lose everything else. */
    if (threshold > 0) {
        *down = (float)fmin(*down, threshold);
        *up = (float)fmin(*up, threshold);
    }
}

static const Range *range_of(Arena *arena, const Extremes *e, const Recipe *recipe) {
    if (e->has_infinity || e->above[e->channels].top[0] == -INFINITY)
        return NULL;
    int count = recipe_uses(recipe, TECHNIQUE_CHANNELS) && e->rows >= LEAST_ROWS ? e->channels : 1;
    float *min = NEW_ARRAY(arena, float, count), *max = NEW_ARRAY(arena, float, count);
    reach_by_method(e, recipe, min, max);
    if (count > 1 && recipe_uses(recipe, TECHNIQUE_HEADROOM))
        expect_channels(e, recipe, min, max);
    else if (count > 1)
        narrow_channels(e, min, max);
    for (int c = 0; c < count; c++)
        min[c] = 0.0f - min[c];
    Range *range = NEW(arena, Range);
    *range = (Range){count, min, max};
    return range;
}

/* Whether a NaN in `v` can reach a comparison, as in select(is_nan(x), 0, x). Any other NaN is
 * either dropped by the model or spoils its float result too, so a number may take its place. */
static bool is_tested(const Value *v, const bool *nan_is_tested) {
    FOR_EACH_USE (use, v)
        for (int i = 0; i < use->node->out_count; i++) {
            const Value *result = use->node->out[i];
            if (nan_is_tested[result->id] ||
                (use->node->desc->flags & OP_ELEMENTWISE && result->type.elem != ELEM_F32))
                return true;
        }
    return false;
}

void statistics_set_ranges(const Statistics *stats, const Recipe *recipe, Graph *g) {
    bool *nan_is_tested = NEW_ARRAY(stats->arena, bool, g->value_ids);
    FOR_EACH_NODE_REVERSED (n, g)
        for (int i = 0; i < n->out_count; i++) {
            Value *v = n->out[i];
            const Extremes *e = &stats->values[v->id];
            nan_is_tested[v->id] = e->has_nan && is_tested(v, nan_is_tested);
            v->range = e->channels && !nan_is_tested[v->id] ? range_of(g->arena, e, recipe) : NULL;
        }
}
