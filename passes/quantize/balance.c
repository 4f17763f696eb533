/* A channel's scale is folded into the weights that read it. If its folded weights are small beside
 * the others in their filter, they are rounded coarsely, while the channel itself is rounded more
 * finely than the result can show. A coarser scale for it trades one error for the other, and is
 * headroom besides. How far to go is chosen by a model of both errors. */
#include "passes/quantize/balance.h"

#include <math.h>

/* One group of a layer. Each filter counts alike, as its result gets a scale of its own. */
typedef struct {
    int64_t inputs, outputs, taps;
    const double *steps;
    double coarsest;
    float *peaks;       /* [outputs, inputs]: the largest folded weight, over the filter's norm */
    double *importance; /* [inputs]: the norm of such weights */
    float *growth;      /* [inputs]: scale / step, for the level being tried */
} Group;

static void measure_filter(Group *group, const float *w, float *peaks) {
    double squares = 0;
    for (int64_t tap = 0; tap < group->taps; tap++)
        for (int64_t c = 0; c < group->inputs; c++) {
            double folded = w[tap * group->inputs + c] * group->steps[c];
            squares += folded * folded;
        }
    double inverse_norm = squares > 0 ? 1 / sqrt(squares) : 0;
    for (int64_t tap = 0; tap < group->taps; tap++)
        for (int64_t c = 0; c < group->inputs; c++) {
            float part = (float)fabs(w[tap * group->inputs + c] * group->steps[c] * inverse_norm);
            peaks[c] = part > peaks[c] ? part : peaks[c];
            group->importance[c] += (double)part * part;
        }
}

/* Channels less important than `level` grow by the root of what they lack, which minimises the sum
 * of both errors for a given step of the weights. */
static void grow_to(const Group *group, double level) {
    for (int64_t c = 0; c < group->inputs; c++) {
        double most = group->coarsest / group->steps[c], importance = group->importance[c];
        double growth = importance > 0 ? sqrt(level / importance) : most;
        group->growth[c] = (float)fmin(fmax(growth, 1), most);
    }
}

static double modelled_error(const Group *group) {
    /* A typical channel's standard deviation, in steps, less what careful rounding wins back. */
    const double DEVIATION = 10;
    double of_input = 0, signal = 0, weight_steps = 0;
    for (int64_t c = 0; c < group->inputs; c++) {
        double growth = group->growth[c];
        of_input += group->importance[c] * growth * group->importance[c] * growth;
        signal += (double)group->taps * DEVIATION / growth * DEVIATION / growth;
    }
    for (int64_t o = 0; o < group->outputs; o++) {
        const float *peaks = group->peaks + o * group->inputs, *growth = group->growth;
        float peak = 0;
#pragma omp simd reduction(max : peak)
        for (int64_t c = 0; c < group->inputs; c++)
            peak = peaks[c] * growth[c] > peak ? peaks[c] * growth[c] : peak;
        weight_steps += peak / 127.0 * peak / 127.0;
    }
    return of_input + weight_steps * signal;
}

/* The highest level whose error is near the least. The model leaves out clipping, which on unseen
 * data often costs more than rounding, and which a coarser scale prevents. */
static double best_level(const Group *group) {
    enum { LEVELS = 16 };
    const double NEARLY = 1.5;
    double level = 0, levels[LEVELS], errors[LEVELS], least = INFINITY;
    for (int64_t c = 0; c < group->inputs; c++)
        level = fmax(level, group->importance[c]);
    for (int i = 0; i < LEVELS; i++) {
        levels[i] = i ? levels[i - 1] * 0.7 : level;
        grow_to(group, levels[i]);
        errors[i] = modelled_error(group);
        least = fmin(least, errors[i]);
    }
    int best = 0;
    while (best < LEVELS - 1 && errors[best] > least * NEARLY)
        best++;
    return levels[best];
}

static void balance_group(const LayerMatrix *layer, const float *w, const double *steps,
                          double *scales) {
    Arena *arena = arena_create();
    int64_t inputs = layer->group_inputs, outputs = layer->group_outputs;
    Group group = {.inputs = inputs,
                   .outputs = outputs,
                   .taps = layer->taps,
                   .steps = steps,
                   .peaks = NEW_ARRAY(arena, float, inputs *outputs),
                   .importance = NEW_ARRAY(arena, double, inputs),
                   .growth = NEW_ARRAY(arena, float, inputs)};
    for (int64_t o = 0; o < outputs; o++)
        measure_filter(&group, w + o * layer->depth, group.peaks + o * inputs);
    for (int64_t c = 0; c < inputs; c++) {
        group.importance[c] = sqrt(group.importance[c]);
        group.coarsest = fmax(group.coarsest, steps[c]);
    }
    grow_to(&group, best_level(&group));
    for (int64_t c = 0; c < inputs; c++)
        scales[c] = steps[c] * group.growth[c];
    arena_free(arena);
}

void balance_scales(const LayerMatrix *layer, const double *steps, double *scales) {
    const float *w = layer->weight->data;
    for (int64_t i = 0; i < layer->groups; i++)
        balance_group(layer, w + i * layer->group_outputs * layer->depth,
                      steps + i * layer->group_inputs, scales + i * layer->group_inputs);
}
