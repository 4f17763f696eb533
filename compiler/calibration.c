#include "compiler/calibration.h"

#include "codegen/executor.h"
#include "compiler/checks/checks.h"
#include "compiler/padding.h"
#include "compiler/terminal.h"
#include "passes/quantize/methods.h"
#include "passes/quantize/moments.h"
#include "passes/quantize/roles.h"

#include <inttypes.h>

typedef struct {
    const Samples *samples;
    Statistics *statistics; /* either is NULL if it is not wanted */
    Moments **moments;
    Padding *padding;
    int64_t feed;
    int rows;
} Observer;

static void observe(void *context, const Value *v, const Tensor *t) {
    const Observer *o = context;
    if (t->elem != ELEM_F32)
        return;
    Observation seen = {t, o->rows, padding_hidden_rows(o->padding, &v->type)};
    if (o->statistics)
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

static bool run_part(Observer *o, const Graph *g, Part part, Shard shard) {
    ExecutorOptions options = {
        .threads = o->samples->threads, .provider = "own", .watch = observe, .context = o};
    Executor *executor = executor_create(g, &options, g->diag);
    int64_t count = samples_feed_count(o->samples, part);
    bool ok = executor != NULL;
    for (int64_t k = 0; ok && k < count; k++) {
        o->feed = samples_feed_index(o->samples, part, k);
        if (!shard_holds(shard, o->feed))
            continue;
        progress_show(g->diag, "calibrating", k, count);
        ok = run_feed(o, executor, g);
    }
    progress_show(g->diag, "calibrating", count, count);
    executor_free(executor);
    return ok;
}

static StatisticsOrigin model_origin(const Calibration *c, const Graph *g) {
    return (StatisticsOrigin){QCC_VERSION, c->model, digest_graph(g)};
}

static Statistics *load_statistics(const Calibration *c, const Graph *g) {
    const StatisticsFile *file = c->samples->stored;
    StatisticsOrigin origin = model_origin(c, g);
    if (!origin_check_model(
            (OriginPair){file->path, &file->head.origin, "this compile", &origin, g->diag}))
        return NULL;
    const Statistics *by_place = statistics_file_values(file, c->arena, g->diag);
    Statistics *by_id = by_place ? statistics_by_id(by_place, g) : NULL;
    if (by_place && !by_id)
        statistics_file_damaged(file, g->diag);
    return by_id;
}

bool calibration_measure(Calibration *c, Graph *g) {
    const Recipe *recipe = &c->quantize->recipe;
    bool stored = c->samples->stored != NULL;
    bool histograms = c->wants_histograms || recipe_method(recipe)->threshold;
    c->statistics =
        stored ? load_statistics(c, g) : statistics_create(c->arena, g->value_ids, histograms);
    if (!c->statistics || !checks_run(c->samples, c->imported, g))
        return false;
    bool tunes = recipe_uses(recipe, TECHNIQUE_ROUNDING | TECHNIQUE_BIAS_CORRECTION);
    Observer o = {.samples = c->samples,
                  .statistics = stored ? NULL : c->statistics,
                  .moments = tunes ? moments_create(c->arena, g) : NULL,
                  .padding = padding_create(c->arena, g)};
    if ((tunes || !stored) && !run_part(&o, g, stored ? PART_TUNING : PART_RANGES, WHOLE_SHARD))
        return false;
    observe_constants(c->statistics, g);
    statistics_set_ranges(c->statistics, recipe, g);
    c->input_ranges = c->samples->is_random ? NULL : input_ranges_of(c->arena, g);
    c->quantize->moments = o.moments;
    c->quantize->moment_count = o.moments ? g->node_ids : 0;
    return true;
}

static bool read_feed(const void *samples, int64_t index, Arena *arena, Feed *feed, Diag *diag) {
    return samples_read_feed(samples, index, arena, feed, diag);
}

/* With histograms, so that the file serves every method. */
bool calibration_save(Calibration *c, const Graph *g, Shard shard, const char *path) {
    StatisticsHead head = {model_origin(c, g), shard, c->samples->inputs.count,
                           samples_kept(c->arena, c->samples, shard)};
    Observer o = {.samples = c->samples,
                  .statistics = statistics_create(c->arena, g->value_ids, true),
                  .padding = padding_create(c->arena, g)};
    return samples_describe(c->samples, &head.origin, g->diag) &&
           (shard.index > 0 || checks_run(c->samples, c->imported, g)) &&
           run_part(&o, g, PART_RANGES, shard) &&
           statistics_file_write(path, &head, statistics_by_place(o.statistics, g), read_feed,
                                 c->samples, g->diag);
}
