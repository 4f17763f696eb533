/* From extremes to ranges. The next sample exceeds the maximum of n with probability 1 / (n + 1),
 * and one clipped element costs as much as thousands of rounded ones, so ranges get headroom: the
 * more, the further apart the highest maxima lie and the fewer elements were seen. */
#include "passes/quantize/extremes.h"
#include "passes/quantize/tuning.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* A channel with fewer elements than this says too little to have a range of its own. */
enum { LEAST_ROWS = 24 };

static double reach(const Tail *tail) {
    return fmax(tail->top[0], 0);
}

/* The mean excess over the lowest entry, which estimates the scale of an exponential tail. */
static double decay(const Tail *tail) {
    if (tail->top[TAIL - 1] == -INFINITY)
        return reach(tail) / 8;
    double excess = 0;
    for (int i = 0; i < TAIL - 1; i++)
        excess += (double)tail->top[i] - tail->top[TAIL - 1];
    return excess / (TAIL - 1);
}

/* The headroom, in units of decay, at which clipping and rounding such a tail to 255 steps cost the
 * same at the margin: ln(BREAK_EVEN / elements). The logarithm is piecewise linear, since libm's
 * differs between machines. */
static double decays_of_headroom(int64_t elements) {
    const double BREAK_EVEN = TUNE("BE", 4e5), LN_2 = 0.693, MOST = TUNE("MOST", 6);
    int exponent;
    double fraction = frexp(BREAK_EVEN / (double)elements, &exponent);
    return fmin(fmax((exponent + 2 * fraction - 2) * LN_2, 0), MOST);
}

static float widened(const Tail *tail, double headroom) {
    return (float)fmin(fmax(tail->top[0] + headroom, 0), FLT_MAX);
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* One side of each channel's range, as a distance from zero. */
static void expect_side(const Extremes *e, const Tail *tails, float *side) {
    const Tail *whole = &tails[e->channels];
    double decays = decays_of_headroom(e->rows), relative = 0;
    int active = 0;
    for (int c = 0; c < e->channels; c++)
        if (tails[c].top[0] > 0) {
            relative += fmin(decay(&tails[c]) / reach(&tails[c]), 0.5);
            side[active++] = tails[c].top[0];
        }
    qsort(side, (size_t)active, sizeof *side, compare_floats);
    float typical = active ? side[active / 2] : 0, limit = widened(whole, decays * decay(whole));
    for (int c = 0; c < e->channels; c++) {
        /* Six samples estimate a decay badly, so the other channels have half the say. */
        double pooled = active ? relative / active * reach(&tails[c]) : 0;
        side[c] = widened(&tails[c], decays * (decay(&tails[c]) + pooled) / 2);
        /* What was hardly ever on this side of zero may yet behave as its neighbours do. */
        if (tails[c].top[TAIL - 1] <= 0 && whole->top[TAIL - 1] > -INFINITY)
            side[c] = fmaxf(side[c], typical * (float)TUNE("QUIET", 0.25));
        side[c] = fminf(side[c], limit);
    }
}

static const Range *range_of(Arena *arena, const Extremes *e, RangeMethod method) {
    const Tail *above = &e->above[e->channels], *below = &e->below[e->channels];
    if (!e->channels || e->has_infinity || above->top[0] == -INFINITY)
        return NULL;
    int count = method == RANGES_EXPECTED && e->rows >= TUNE("ROWS", LEAST_ROWS) ? e->channels : 1;
    float *min = NEW_ARRAY(arena, float, count), *max = NEW_ARRAY(arena, float, count);
    if (count > 1) {
        expect_side(e, e->above, max);
        expect_side(e, e->below, min);
    } else {
        double decays = method == RANGES_PLAIN ? 0 : decays_of_headroom(e->rows * e->channels);
        max[0] = widened(above, decays * decay(above));
        min[0] = widened(below, decays * decay(below));
    }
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

void statistics_set_ranges(const Statistics *stats, RangeMethod method, Graph *g) {
    bool *nan_is_tested = NEW_ARRAY(stats->arena, bool, g->value_ids);
    FOR_EACH_NODE_REVERSED (n, g)
        for (int i = 0; i < n->out_count; i++) {
            Value *v = n->out[i];
            const Extremes *e = &stats->values[v->id];
            nan_is_tested[v->id] = e->has_nan && is_tested(v, nan_is_tested);
            v->range = e->channels && !nan_is_tested[v->id] ? range_of(g->arena, e, method) : NULL;
        }
}
