/* With H = R'R the covariance of a layer's patches, a filter's rounding errors e add |Re|^2 to the
 * variance of its result. R is triangular, so going from the last weight to the first, each can be
 * rounded so as to cancel what those after it left in its row of Re. The mean of the error goes
 * into the bias. */
#include "passes/quantize/rounding.h"

#include "passes/quantize/dense.h"
#include "passes/quantize/moments.h"
#include "qcc/arithmetic.h"

#include <stdlib.h>

bool weights_are_finite(const Tensor *weights) {
    for (int64_t i = 0, count = tensor_elements(weights); i < count; i++)
        if (!isfinite(((const float *)weights->data)[i]))
            return false;
    return true;
}

/* Small tables cost nothing in float, and narrow ones tend to hold exact things such as anchors. */
static bool is_embedding(const Node *n, const Tensor *table) {
    enum { LEAST_ROWS = 1024, LEAST_WIDTH = 16 };
    return table->rank == 2 && node_axis(n) == 0 && table->shape[0] >= LEAST_ROWS &&
           table->shape[1] >= LEAST_WIDTH;
}

const Use *node_weights_to_round(const Node *n) {
    for (int i = 0; n->desc->quant != QUANT_INTEGER && !n->float_reason && i < n->in_count; i++) {
        const Tensor *w = value_constant(n->in[i]);
        if (has_operand(n->desc->operands.weight, i) && w && w->elem == ELEM_F32 && w->rank >= 2 &&
            tensor_elements(w) && (n->desc->quant == QUANT_WEIGHTS || is_embedding(n, w)))
            return &n->in_uses[i];
    }
    return NULL;
}

static float nearest_step(float steps) {
    return qcc_clip(steps, -127.0f, 127.0f) + QCC_ROUNDER - QCC_ROUNDER;
}

/* A layer's weights, being rounded. */
typedef struct {
    const LayerMatrix *layer;
    const float *input_scales; /* for each input channel */
    float *scales;             /* for each filter */
    int8_t *rounded;
    const Recipe *recipe;
} Work;

static void round_to_nearest(const Work *work, int64_t output) {
    const LayerMatrix *layer = work->layer;
    int64_t inputs = layer->group_inputs;
    const float *w = (const float *)layer->weight->data + output * layer->depth;
    const float *fold = work->input_scales + output / layer->group_outputs * inputs;
    int8_t *rounded = work->rounded + output * layer->depth;
    float peak = 0;
    for (int64_t at = 0; at < layer->depth; at += inputs)
        for (int64_t c = 0; c < inputs; c++)
            peak = fabsf(w[at + c] * fold[c]) > peak ? fabsf(w[at + c] * fold[c]) : peak;
    /* Any scale serves a filter of zeros. */
    float scale = work->scales[output] = qcc_clip(peak / 127, 1e-30f, FLT_MAX);
    for (int64_t at = 0; at < layer->depth; at += inputs)
        for (int64_t c = 0; c < inputs; c++)
            rounded[at + c] = (int8_t)nearest_step(w[at + c] * fold[c] / scale);
}

static Tensor start_work(Arena *arena, const LayerMatrix *layer, const Quant *input, Work *work) {
    int64_t channels = layer->groups * layer->group_inputs;
    float *input_scales = NEW_ARRAY(arena, float, channels);
    for (int64_t c = 0; c < channels; c++)
        input_scales[c] = input ? input->scale[c % input->count] : 1.0f;
    Tensor t = tensor_create(arena, ELEM_I8, layer->weight->rank, layer->weight->shape);
    *work = (Work){layer, input_scales, NEW_ARRAY(arena, float, layer->outputs), t.data};
    Quant *quant = NEW(arena, Quant);
    *quant = (Quant){(int)layer->outputs, work->scales, NEW_ARRAY(arena, uint8_t, layer->outputs)};
    t.quant = quant;
    for (int64_t o = 0; o < layer->outputs; o++)
        round_to_nearest(work, o);
    return t;
}

Tensor round_weights(Arena *arena, const Tensor *weights) {
    int64_t rows = weights->shape[0], depth = tensor_product(weights, 1, weights->rank);
    Work work;
    return start_work(arena, &(LayerMatrix){weights, rows, 1, 1, rows, depth, depth}, NULL, &work);
}

/* One position of a patch. Its moments are in steps of its channel. */
typedef struct {
    int64_t index;  /* in the block */
    int64_t offset; /* in a filter */
    float scale;
    double mean, variance;
    double centre; /* the part of the mean whose error the bias will make up for */
} Position;

/* The bias correction takes out the mean's part in the error; a little of it is left in, in case
 * real inputs have another mean. */
static const double CENTRING = 0.95;

static double covariance(const MomentBlock *block, int64_t patches, const Position *a,
                         const Position *b) {
    int64_t row = a->index < b->index ? a->index : b->index, column = a->index + b->index - row;
    double product = block->products[row * dense_padded(block->size) + column];
    return product / ((double)patches * a->scale * b->scale) - a->centre * b->mean;
}

static int compare_variances(const void *first, const void *second) {
    const Position *a = first, *b = second;
    if (a->variance != b->variance)
        return a->variance < b->variance ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* The busiest come last, so they are rounded first, while most others can make up for them. */
static Position *order_positions(Arena *arena, const Work *work, const MomentBlock *block,
                                 int64_t patches) {
    const LayerMatrix *layer = work->layer;
    Position *positions = NEW_ARRAY(arena, Position, block->size);
    for (int64_t i = 0; i < block->size; i++) {
        int64_t channel = (block->first + i) / layer->taps, tap = (block->first + i) % layer->taps;
        float scale = work->input_scales[block->group * layer->group_inputs + channel];
        Position *p = &positions[i];
        *p = (Position){i, tap * layer->group_inputs + channel, scale,
                        block->sums[i] / ((double)patches * scale)};
        p->centre = recipe_uses(work->recipe, TECHNIQUE_BIAS_CORRECTION) ? CENTRING * p->mean : 0;
        p->variance = fmax(covariance(block, patches, p, p), 0);
    }
    qsort(positions, (size_t)block->size, sizeof *positions, compare_variances);
    return positions;
}

/* R, or NULL. The fewer patches for each position, the less their products are trusted. */
static const float *factor_covariance(Arena *arena, const MomentBlock *block, int64_t patches,
                                      const Position *positions) {
    int64_t size = block->size, side = dense_padded(size);
    double doubt = (double)size / (double)patches, damping = 1.0 / 12;
    for (int64_t i = 0; i < size; i++)
        damping += 0.01 * positions[i].variance / (double)size;
    float *h = NEW_ARRAY(arena, float, side *side);
    for (int64_t i = 0; i < side; i++) {
        h[i * side + i] = i < size ? (float)(positions[i].variance * (1 + doubt) + damping) : 1;
        for (int64_t j = i + 1; j < size; j++)
            h[i * side + j] = (float)covariance(block, patches, &positions[i], &positions[j]);
    }
    return dense_cholesky(h, side) ? h : NULL;
}

enum { FILTERS = 2 * BAND_COLUMNS }; /* rounded together */

/* Rounds [side, FILTERS] weights, given in steps. `errors` ends as what rounding took from each. */
static void round_in_order(const float *r, int64_t side, float *steps, float *errors) {
    for (int64_t band = side - BAND_ROWS; band >= 0; band -= BAND_ROWS) {
        int64_t end = band + BAND_ROWS;
        float owed[BAND_ROWS][FILTERS] = {0};
        dense_band_product(&(BandProduct){r + band * side + end, errors + end * FILTERS, owed[0],
                                          side, 1, FILTERS, FILTERS, side - end, 1.0f});
        for (int64_t k = end - 1; k >= band; k--) {
            for (int64_t j = k + 1; j < end; j++)
                dense_add_scaled(owed[k - band], errors + j * FILTERS, r[k * side + j], FILTERS);
            for (int64_t o = 0; o < FILTERS; o++) {
                float exact = steps[k * FILTERS + o];
                steps[k * FILTERS + o] = nearest_step(exact + owed[k - band][o] / r[k * side + k]);
                errors[k * FILTERS + o] = exact - steps[k * FILTERS + o];
            }
        }
    }
}

static void round_each_alone(int64_t side, float *steps, float *errors) {
    for (int64_t i = 0; i < side * FILTERS; i++) {
        errors[i] = steps[i] - nearest_step(steps[i]);
        steps[i] = nearest_step(steps[i]);
    }
}

/* Rounds the block's positions of its group's filters again, and sets each one's mean error. */
static void round_block(const Work *work, const MomentBlock *block, int64_t patches,
                        double *mean_errors) {
    Arena *arena = arena_create();
    const LayerMatrix *layer = work->layer;
    const Position *positions = order_positions(arena, work, block, patches);
    const float *w = layer->weight->data;
    const float *r = recipe_uses(work->recipe, TECHNIQUE_ROUNDING)
                         ? factor_covariance(arena, block, patches, positions)
                         : NULL;
    int64_t side = dense_padded(block->size);
    float *steps = NEW_ARRAY(arena, float, side *FILTERS);
    float *errors = NEW_ARRAY(arena, float, side *FILTERS);
    for (int64_t done = 0; done < layer->group_outputs; done += FILTERS) {
        int64_t first = block->group * layer->group_outputs + done;
        int64_t count =
            layer->group_outputs - done < FILTERS ? layer->group_outputs - done : FILTERS;
        for (int64_t o = 0; o < count; o++)
            for (int64_t i = 0; i < block->size; i++)
                steps[i * FILTERS + o] = w[(first + o) * layer->depth + positions[i].offset] *
                                         positions[i].scale / work->scales[first + o];
        if (r)
            round_in_order(r, side, steps, errors);
        else
            round_each_alone(side, steps, errors);
        for (int64_t o = 0; o < count; o++)
            for (int64_t i = 0; i < block->size; i++) {
                work->rounded[(first + o) * layer->depth + positions[i].offset] =
                    (int8_t)steps[i * FILTERS + o];
                mean_errors[done + o] += errors[i * FILTERS + o] * positions[i].mean;
            }
    }
    arena_free(arena);
}

static RoundedLayer round_by_moments(Arena *arena, const LayerMatrix *layer, const Quant *input,
                                     const Moments *moments, const QuantizeOptions *options) {
    Work work;
    RoundedLayer result = {.weight = start_work(arena, layer, input, &work)};
    work.recipe = &options->recipe;
    Arena *scratch = arena_create();
    int64_t filters = layer->group_outputs, blocks = moments->block_count;
    double *mean_errors = NEW_ARRAY(scratch, double, blocks *filters);
#pragma omp parallel for num_threads(dense_threads(options->threads)) schedule(dynamic)
    for (int64_t i = 0; i < blocks; i++)
        round_block(&work, &moments->blocks[i], moments->patches, mean_errors + i * filters);
    result.bias_correction = tensor_create(arena, ELEM_F32, 1, &layer->outputs);
    for (int64_t i = 0; i < blocks * filters; i++) {
        int64_t o = moments->blocks[i / filters].group * filters + i % filters;
        ((float *)result.bias_correction.data)[o] += (float)(mean_errors[i] * work.scales[o]);
    }
    arena_free(scratch);
    return result;
}

typedef struct Rounded {
    const Quant *input;
    RoundedLayer result;
    const struct Rounded *next;
} Rounded;

static const Quant *quant_copy(Arena *arena, const Quant *q) {
    Quant copy = {q->count, arena_copy(arena, q->scale, (size_t)q->count * sizeof(float)),
                  arena_copy(arena, q->zero_point, (size_t)q->count)};
    return arena_copy(arena, &copy, sizeof copy);
}

/* A search for a plan asks for most layers again and again, with the same scales. */
static const RoundedLayer *remembered(const LayerMatrix *layer, const Quant *input,
                                      Moments *moments, const QuantizeOptions *options) {
    Arena *arena = moments->arena;
    const char *key = arena_printf(arena, "%p", layer->weight->data);
    const Rounded *earlier = map_get(&moments->rounded, key);
    for (const Rounded *r = earlier; r; r = r->next)
        if (quant_equal(r->input, input))
            return &r->result;
    Rounded *fresh = NEW(arena, Rounded);
    *fresh = (Rounded){quant_copy(arena, input),
                       round_by_moments(arena, layer, input, moments, options), earlier};
    map_put(arena, &moments->rounded, key, fresh);
    return &fresh->result;
}

RoundedLayer round_layer(Arena *arena, const LayerMatrix *layer, const Quant *input,
                         Moments *moments, const QuantizeOptions *options) {
    /* The mean of fewer patches than this adds more error than it takes away. */
    enum { LEAST_PATCHES = 8 };
    Work work;
    if (!moments || moments->patches < LEAST_PATCHES)
        return (RoundedLayer){.weight = start_work(arena, layer, input, &work)};
    const RoundedLayer *known = remembered(layer, input, moments, options);
    RoundedLayer result = {.weight = tensor_copy(arena, &known->weight)};
    result.weight.quant = quant_copy(arena, known->weight.quant);
    if (recipe_uses(&options->recipe, TECHNIQUE_BIAS_CORRECTION))
        result.bias_correction = tensor_copy(arena, &known->bias_correction);
    return result;
}
