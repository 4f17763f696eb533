/* No calibration sample is clipped by ranges that it helped to set. But if each channel's range is
 * judged without its highest sample, every sample is clipped just where it would be had it been
 * unseen. So the trial samples can stand in for new data. */
#include "compiler/precision/headroom.h"

#include "codegen/executor.h"
#include "compiler/padding.h"
#include "compiler/precision/probes.h"
#include "compiler/precision/tally.h"
#include "compiler/terminal.h"
#include "ir/build.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/storage.h"

#include <math.h>

enum { LEAST_FEEDS = 12, MOST_FEEDS = 48 };

typedef struct {
    Arena *arena;
    const Graph *g;
    const Statistics *statistics;
    const Samples *samples;
    const QuantizeOptions *options;
    Padding *padding;
    int64_t feeds;
    Tensor **expected; /* for each feed, the probes in float */
} Tuning;

static void round_for_readers(Graph *g, Value *v, bool is_stored) {
    LIST(Use) readers = {0};
    FOR_EACH_USE (use, v)
        if (is_stored || (use_is_multiplied(use) && node_is_for_int8(use->node)))
            LIST_PUSH(g->arena, &readers, *use);
    graph_build_after(g, v->def);
    Value *rounded = BUILD(g, OP_DEQUANTIZE, NULL, build_quantize(g, v, v->chosen));
    for (int i = 0; rounded && i < readers.count; i++)
        node_set_input(readers.items[i].node, readers.items[i].operand, rounded);
}

/* Weights stay in float: rounding them well is slow, and rounding them badly would drown the rest.
 */
static bool round_activations(const Tuning *t, Graph *g, double factor) {
    Recipe recipe = t->options->recipe;
    recipe.headroom_factor = factor;
    recipe.leaves_out_highest = true;
    statistics_set_ranges(t->statistics, &recipe, g);
    if (!pass_choose_scales(g, &(PassOptions){.quantize = t->options}))
        return false;
    const bool *stored = storage_plan(g->arena, g);
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->out_count; i++)
            if (n->out[i]->chosen && !value_constant(n->out[i]))
                round_for_readers(g, n->out[i], stored[n->out[i]->id]);
    return !g->failed;
}

/* Without tallies, the results are kept as the expected ones. */
static bool run_feed(const Tuning *t, const Graph *g, Executor *executor, int64_t k,
                     Tally *const *tallies) {
    Arena *arena = arena_create(), *results = tallies ? arena : t->arena;
    Tensor *out = NEW_ARRAY(results, Tensor, g->outputs.count);
    int64_t index = k * samples_feed_count(t->samples, PART_TRIAL) / t->feeds;
    Feed feed;
    bool ok = samples_read(t->samples, PART_TRIAL, index, arena, &feed, g->diag) &&
              padding_update(t->padding, arena, feed.tensors, g->diag) &&
              executor_run(executor, results, feed.tensors, out, g->diag);
    t->expected[k] = tallies ? t->expected[k] : out;
    for (int i = 0; ok && tallies && i < g->outputs.count; i++)
        tally_add(tallies[i], &t->expected[k][i], out[i].data,
                  padding_hidden_rows(t->padding, &g->outputs.items[i]->in[0]->type), &feed);
    arena_free(arena);
    return ok;
}

static bool run_feeds(const Tuning *t, const Graph *g, Tally *const *tallies) {
    ExecutorOptions options = {.threads = t->samples->threads, .provider = "own"};
    Executor *executor = executor_create(g, &options, g->diag);
    bool ok = executor != NULL;
    for (int64_t k = 0; ok && k < t->feeds; k++) {
        progress_show(g->diag, "tuning headroom", k, t->feeds);
        ok = run_feed(t, g, executor, k, tallies);
    }
    progress_show(g->diag, "tuning headroom", t->feeds, t->feeds);
    executor_free(executor);
    return ok;
}

static bool noise_with(const Tuning *t, double factor, double *noise) {
    Arena *arena = arena_create();
    Graph *g = graph_copy(arena, t->g);
    Tally **tallies = NEW_ARRAY(arena, Tally *, g->outputs.count);
    for (int i = 0; i < g->outputs.count; i++)
        tallies[i] = tally_create(arena, NULL);
    bool ok = round_activations(t, g, factor) && run_feeds(t, g, tallies);
    *noise = 0;
    for (int i = 0; i < g->outputs.count; i++)
        *noise += tally_noise(tallies[i]);
    arena_free(arena);
    return ok;
}

/* Doubles the headroom while that clearly helps, or else tries half of it. Too little costs more
 * than too much when real data strays from the samples, so that must help more. */
static bool find_factor(const Tuning *t, double *factor) {
    const double MOST = 8, TO_GROW = 0.93, TO_SHRINK = 0.87;
    double least = 0, noise = 0;
    *factor = 1;
    if (!run_feeds(t, t->g, NULL) || !noise_with(t, 1, &least))
        return false;
    while (*factor < MOST) {
        if (!noise_with(t, 2 * *factor, &noise))
            return false;
        if (!(noise < TO_GROW * least))
            break;
        least = noise;
        *factor *= 2;
    }
    /* The noise is convex in the headroom, so halving can gain only where doubling lost as much. */
    if (*factor > 1 || noise * TO_SHRINK <= least)
        return true;
    if (!noise_with(t, 0.5, &noise))
        return false;
    *factor = noise < TO_SHRINK * least ? 0.5 : 1;
    return true;
}

bool headroom_tune(Graph *g, const Statistics *statistics, const Samples *samples, double runs,
                   QuantizeOptions *options) {
    const double RUNS_A_FEED = 5;
    int64_t available = samples_feed_count(samples, PART_TRIAL);
    if (available < LEAST_FEEDS || !recipe_uses(&options->recipe, TECHNIQUE_HEADROOM) ||
        !recipe_uses(&options->recipe, TECHNIQUE_CHANNELS))
        return true;
    Arena *arena = arena_create();
    Graph *probed = graph_copy(arena, g);
    Probes probes = probes_find(arena, probed, NULL);
    Values values = probes_for_search(arena, &probes);
    Tuning t = {arena, probed, statistics, samples, options, padding_create(arena, g)};
    t.feeds =
        (int64_t)fmin(fmin(fmax(runs / RUNS_A_FEED, LEAST_FEEDS), MOST_FEEDS), (double)available);
    t.expected = NEW_ARRAY(arena, Tensor *, t.feeds);
    bool ok = !values.count || (graph_replace_outputs(probed, &values) &&
                                find_factor(&t, &options->recipe.headroom_factor));
    arena_free(arena);
    if (ok)
        statistics_set_ranges(statistics, &options->recipe, g);
    return ok;
}
