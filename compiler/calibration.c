#include "compiler/calibration.h"

#include "codegen/executor.h"
#include "compiler/padding.h"
#include "compiler/progress.h"
#include "passes/quantize/methods.h"
#include "passes/quantize/moments.h"
#include "passes/quantize/roles.h"

#include <inttypes.h>

typedef struct {
    const Samples *samples;
    Statistics *statistics;
    Moments **moments; /* NULL if they are not wanted */
    Padding *padding;
    int64_t feed;
    int rows;
} Observer;

static void observe(void *context, const Value *v, const Tensor *t) {
    const Observer *o = context;
    if (t->elem != ELEM_F32)
        return;
    Observation seen = {t, o->rows, padding_hidden_rows(o->padding, &v->type)};
    statistics_add(o->statistics, v, seen);
    Sampling sampling = {(uint64_t)o->feed, samples_feed_count(o->samples, PART_TUNING),
                         o->samples->threads};
    if (o->moments && samples_plays(o->samples, o->feed, PART_TUNING))
        moments_add(o->moments, v, seen, sampling);
}

/* No run shows a constant, but one that a product multiplies as an activation needs a range. */
static void observe_constants(Statistics *statistics, const Graph *g) {
    FOR_EACH_NODE (n, g)
        for (int i = 0; i < n->in_count; i++)
            if (value_constant(n->in[i]) && use_is_multiplied(&n->in_uses[i]))
                statistics_add(statistics, n->in[i], (Observation){value_constant(n->in[i]), 1});
}

static bool run_feed(Observer *o, Executor *executor, const Graph *g) {
    Arena *arena = arena_create();
    Tensor *out = NEW_ARRAY(arena, Tensor, g->outputs.count);
    Feed feed;
    bool read = samples_read_feed(o->samples, o->feed, arena, &feed, g->diag);
    o->rows = read ? feed.rows : 0;
    bool ran = read && padding_update(o->padding, arena, feed.tensors, g->diag) &&
               executor_run(executor, arena, feed.tensors, out, g->diag);
    if (read && !ran)
        diag_note(g->diag, "while running calibration sample %" PRId64 ", from %s",
                  feed.first_sample, feed.files[0]);
    arena_free(arena);
    return ran;
}

bool calibration_measure(void *context, Graph *g) {
    Calibration *c = context;
    const Recipe *recipe = &c->quantize->recipe;
    bool tunes = recipe_uses(recipe, TECHNIQUE_ROUNDING | TECHNIQUE_BIAS_CORRECTION);
    c->statistics = statistics_create(c->arena, g->value_ids,
                                      c->wants_histograms || recipe_method(recipe)->threshold);
    Observer o = {.samples = c->samples,
                  .statistics = c->statistics,
                  .moments = tunes ? moments_create(c->arena, g) : NULL,
                  .padding = padding_create(c->arena, g)};
    ExecutorOptions options = {
        .threads = c->samples->threads, .provider = "own", .watch = observe, .context = &o};
    Executor *executor = executor_create(g, &options, g->diag);
    int64_t feeds = c->samples->feeds;
    bool ok = executor != NULL;
    for (; ok && o.feed < feeds; o.feed++) {
        progress_show(g->diag, "calibrating", o.feed, feeds);
        ok = !samples_plays(c->samples, o.feed, PART_RANGES) || run_feed(&o, executor, g);
    }
    progress_show(g->diag, "calibrating", feeds, feeds);
    executor_free(executor);
    if (!ok)
        return false;
    observe_constants(o.statistics, g);
    statistics_set_ranges(o.statistics, recipe, g);
    c->quantize->moments = o.moments;
    c->quantize->moment_count = o.moments ? g->node_ids : 0;
    return true;
}
