/* Pixels from 0 to 255 given to a model that expects 0 to 1, or the reverse. docs/calibration.md
 * has the measurements behind the limits. */
#include "codegen/executor.h"
#include "compiler/checks/checks.h"
#include "ir/build.h"
#include "ir/eval.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"
#include "passes/quantize/roles.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_FEEDS = 8, LEAST_ROWS = 8, STORED_VARIANCE = 4 };

/* A copy of a graph that computes only one value, and what the samples make of it. */
typedef struct {
    Arena *arena;
    Diag silent; /* calibration will report any sample that cannot be run */
    Graph *graph;
    const char *input; /* the one that it depends on */
    double low, high;  /* of that input, after any normalisation that --input-type u8 compiles in */
    bool plain_photos; /* image files, without --std */
    int channels;
    int64_t rows;
    double *sums, *squares;
} Probe;

static Node *twin_of(const Graph *g, const Node *original) {
    FOR_EACH_NODE (n, g)
        if (n->id == original->id)
            return n;
    return NULL;
}

static Node *probe_start(Probe *p, Arena *arena, const Node *n) {
    *p = (Probe){arena, .graph = graph_copy(arena, n->graph), .low = INFINITY, .high = -INFINITY};
    p->graph->diag = &p->silent;
    while (p->graph->outputs.count)
        node_erase(p->graph->outputs.items[0]);
    return twin_of(p->graph, n);
}

static void probe_add(Probe *p, const Tensor *in, const Tensor *out) {
    const float *x = in->data, *y = out->data;
    for (int64_t i = 0, count = tensor_elements(in); i < count; i++) {
        p->low = x[i] < p->low ? x[i] : p->low;
        p->high = x[i] > p->high ? x[i] : p->high;
    }
    for (int64_t rows = tensor_elements(out) / p->channels; rows > 0; rows--, p->rows++)
        for (int c = 0; c < p->channels; c++, y++) {
            p->sums[c] += *y;
            p->squares[c] += (double)*y * *y;
        }
}

static bool probe_run(Probe *p, const Samples *samples) {
    ExecutorOptions options = {.threads = samples->threads, .provider = "own"};
    Executor *executor = executor_create(p->graph, &options, &p->silent);
    int64_t feeds = samples_feed_count(samples, PART_TUNING);
    int64_t wanted = feeds < MOST_FEEDS ? feeds : MOST_FEEDS;
    const Preprocess *settings = samples->options.preprocess;
    bool ok = executor != NULL;
    for (int64_t k = 0; ok && k < wanted; k++) {
        Arena *arena = arena_create();
        Feed feed;
        Tensor out[2];
        ok = samples_read(samples, PART_TUNING, k * feeds / wanted, arena, &feed, &p->silent) &&
             executor_run(executor, arena, feed.tensors, out, &p->silent);
        if (ok) {
            probe_add(p, &out[1], &out[0]);
            p->plain_photos = feed.placements && !(settings && settings->std.count);
        }
        arena_free(arena);
    }
    executor_free(executor);
    return ok && p->rows >= LEAST_ROWS;
}

/* The floats of the only input that is in use, or NULL. */
static Value *find_source(Probe *p) {
    Value *source = NULL;
    for (int i = 0; i < p->graph->inputs.count; i++) {
        const Node *input = p->graph->inputs.items[i];
        if (!input->out[0]->uses)
            continue;
        if (source)
            return NULL;
        source = input->out[0];
        p->input = port_name(input);
    }
    const Node *user = source ? value_only_user(source) : NULL;
    source = user && user->op == OP_NORMALIZE_PIXELS ? user->out[0] : source;
    return source && source->type.elem == ELEM_F32 ? source : NULL;
}

/* False if the value cannot be blamed on one input, or lies behind more than one layer. */
static bool probe_measure(Probe *p, Value *v, const Samples *samples) {
    graph_build_before(p->graph, NULL);
    build_output(p->graph, "probe", v);
    graph_sweep(p->graph);
    int layers = 0;
    FOR_EACH_NODE (n, p->graph)
        layers += n->desc->macs != NULL;
    Value *source = find_source(p);
    if (layers > 1 || !source || v->type.elem != ELEM_F32)
        return false;
    build_output(p->graph, "source", source);
    p->channels = channel_count(&v->type);
    p->sums = NEW_ARRAY(p->arena, double, p->channels);
    p->squares = NEW_ARRAY(p->arena, double, p->channels);
    return !p->graph->failed && probe_run(p, samples);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static const char *probe_input_text(const Probe *p) {
    return arena_printf(p->arena, "input '%s' goes from %.3g to %.3g", p->input, p->low, p->high);
}

/* The median channel's standard deviation, in units of the stored one if there is `variance`. Dead
 * channels do not count, and without others it is 0. */
static double probe_spread(const Probe *p, const Tensor *variance, double epsilon) {
    double *spreads = NEW_ARRAY(p->arena, double, p->channels);
    int count = 0;
    for (int c = 0; c < p->channels; c++) {
        double mean = p->sums[c] / (double)p->rows, unit = variance ? tensor_get(variance, c) : 1;
        double seen = p->squares[c] / (double)p->rows - mean * mean;
        if (seen > 1e-12 * mean * mean && isfinite(seen) && unit > epsilon)
            spreads[count++] = sqrt(seen / unit);
    }
    qsort(spreads, (size_t)count, sizeof *spreads, compare_doubles);
    return spreads[count / 2];
}

static void advise(const Probe *p, bool too_large, Diag *diag) {
    if (too_large && p->high > 1.5 && p->high <= 255)
        diag_note(diag, "the model may expect pixels from 0 to 1, or normalised ones: scale arrays "
                        "beforehand, and give image files the model's --mean and --std");
    else if (!too_large && p->high < 4)
        diag_note(diag, "the model may expect pixels from 0 to 255: scale arrays beforehand, and "
                        "give image files --std 1/255");
    else
        diag_note(diag, "prepare the samples as the training data was");
}

/* An untrained one still has the variance of 1 that it started with. */
static bool is_trained(const Tensor *variance) {
    for (int64_t c = 0; variance && c < tensor_elements(variance); c++)
        if (tensor_get(variance, c) != 1)
            return true;
    return false;
}

/* The first batch norm knows how much the training data varied there. False if it cannot tell. */
static bool judge_by_norm(Arena *arena, const Samples *samples, const Graph *g) {
    const double MOST = 8, LEAST = 1.0 / 16, LEAST_FOR_PLAIN_PHOTOS = 1.0 / 3;
    const Node *n = g->first;
    while (n && n->op != OP_BATCH_NORM)
        n = node_next(n);
    const BatchNormAttrs *attrs = n ? n->attrs : NULL;
    if (!n || attrs->batch_statistics || !n->in[STORED_VARIANCE])
        return false;
    Probe p;
    const Node *twin = probe_start(&p, arena, n);
    const Tensor *variance = value_known_tensor(twin->in[STORED_VARIANCE]);
    if (!is_trained(variance) || tensor_elements(variance) != channel_count(&n->in[0]->type) ||
        !probe_measure(&p, twin->in[0], samples))
        return false;
    double ratio = probe_spread(&p, variance, attrs->epsilon);
    if (ratio > MOST || (ratio > 0 && ratio < (p.plain_photos ? LEAST_FOR_PLAIN_PHOTOS : LEAST))) {
        diag_warning(g->diag,
                     "the calibration data looks wrongly scaled: %s, and at %s it varies %.0f "
                     "times %s than the training data did",
                     probe_input_text(&p), node_label(n), ratio > 1 ? ratio : 1 / ratio,
                     ratio > 1 ? "more" : "less");
        if (ratio < 1 && ratio >= LEAST)
            diag_note(g->diag, "the model may expect normalised pixels: give its --mean and --std");
        else
            advise(&p, ratio > 1, g->diag);
    }
    return ratio > 0;
}

static double root_mean_square(const Tensor *t) {
    double sum = 0;
    for (int64_t i = 0; i < tensor_elements(t); i++)
        sum += tensor_get(t, i) * tensor_get(t, i);
    return sqrt(sum / (double)tensor_elements(t));
}

static bool reads_an_input(const Node *layer) {
    const Node *n = layer->in[LAYER_INPUT]->def;
    while (n->desc->flags & OP_MOVES_DATA)
        n = n->in[0]->def;
    return n->op == OP_INPUT || n->op == OP_NORMALIZE_PIXELS;
}

/* Exporters often fold batch norm away, but the first convolution's sums are still about as large
 * as its biases, and near 1. That is weaker evidence, so the input must look like pixels too. */
static void judge_by_layer(Arena *arena, const Samples *samples, const Graph *g) {
    const double MOST = 10, MOST_TO_BIAS = 5, LEAST = 0.015, LEAST_TO_BIAS = 1.0 / 25;
    const Node *n = g->first;
    while (n && !n->desc->macs)
        n = node_next(n);
    const Tensor *biases = n && n->op == OP_CONV ? value_constant(n->in[LAYER_BIAS]) : NULL;
    if (!biases || n->in[LAYER_RESIDUAL])
        return;
    Probe p;
    Node *twin = probe_start(&p, arena, n);
    ((LayerAttrs *)twin->attrs)->act = QCC_ACT_NONE;
    if (!probe_measure(&p, twin->out[0], samples))
        return;
    double spread = probe_spread(&p, NULL, 0), bias = root_mean_square(biases);
    /* A model that takes a mean off its input may well have been trained on 0 to 255. */
    bool too_large = p.low >= 0 && p.high > 32 && p.high <= 255 && reads_an_input(n) &&
                     spread > MOST && spread > MOST_TO_BIAS * bias;
    bool too_small =
        p.low > -4 && p.high < 4 && spread > 0 && spread < LEAST && spread < LEAST_TO_BIAS * bias;
    if (!too_large && !too_small)
        return;
    diag_warning(g->diag,
                 "the calibration data may be wrongly scaled: %s, and the sums of %s vary by %.2g, "
                 "beside biases of %.2g",
                 probe_input_text(&p), node_label(n), spread, bias);
    advise(&p, too_large, g->diag);
}

void checks_scale(const Samples *samples, const Graph *imported, const Graph *simplified) {
    Arena *arena = arena_create();
    if (!judge_by_norm(arena, samples, imported))
        judge_by_layer(arena, samples, simplified);
    arena_free(arena);
}
