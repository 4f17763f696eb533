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
    const bool *only; /* by id, the values that need statistics; NULL for all */
    Padding *padding;
    int64_t feed;
    int rows;
} Observer;

static void observe(void *context, const Value *v, const Tensor *t) {
    const Observer *o = context;
    if (t->elem != ELEM_F32)
        return;
    Observation seen = {t, o->rows, padding_hidden_rows(o->padding, &v->type)};
    if (o->statistics && (!o->only || o->only[v->id]))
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

static bool digest_files(Strings paths, uint64_t *sum, Diag *diag) {
    bool ok = true;
    for (int i = 0; ok && i < paths.count; i++) {
        Arena *arena = arena_create();
        Bytes bytes;
        ok = file_read_own(arena, paths.items[i], &bytes, diag);
        *sum += ok ? digest_bytes(0, bytes.data, bytes.size) : 0;
        arena_free(arena);
    }
    return ok;
}

/* By all that decides what the model's tensors hold. Nothing that qcc makes of it counts, not even
 * the order in which it reads, so that a later qcc finds the same digest. */
static bool describe_model(const Calibration *c, StatisticsOrigin *origin, Diag *diag) {
    const Strings *inputs = &c->options->import.inputs;
    *origin = (StatisticsOrigin){QCC_VERSION, c->model, c->options->use_global_stats};
    for (int i = 0; i < inputs->count; i++)
        origin->model_digest = digest_text(origin->model_digest, inputs->items[i]);
    return digest_files(c->model_files, &origin->model_digest, diag) &&
           digest_files(c->options->rule_files, &origin->model_digest, diag);
}

/* Values that the file lacks, as after a change to the passes, are left to the observer. */
static bool load_statistics(Calibration *c, const Graph *g, Observer *o) {
    const StatisticsFile *file = c->samples->stored;
    StatisticsOrigin origin;
    NamedStatistics named;
    if (!describe_model(c, &origin, g->diag) ||
        !origin_check_model(
            (OriginPair){file->path, &file->head.origin, "this compile", &origin, g->diag}) ||
        !statistics_file_values(file, c->arena, &named, g->diag))
        return false;
    Values missing = {0};
    c->statistics = statistics_by_id(&named, g, &missing);
    if (!missing.count)
        return true;
    bool *only = NEW_ARRAY(c->arena, bool, g->value_ids);
    for (int i = 0; i < missing.count; i++)
        only[missing.items[i]->id] = true;
    o->only = only;
    o->statistics = c->statistics;
    diag_warning(g->diag,
                 "%s lacks %d of this graph's values, first the result of %s; their ranges come "
                 "from %" PRId64 " of the runs that it keeps",
                 file->path, missing.count, node_label(missing.items[0]->def),
                 samples_feed_count(c->samples, PART_TUNING));
    diag_note(g->diag,
              "it is from qcc %s; for ranges from all the data, calibrate again with this qcc and "
              "the same options",
              file->head.origin.qcc);
    return true;
}

bool calibration_measure(Calibration *c, Graph *g) {
    const Recipe *recipe = &c->quantize->recipe;
    bool stored = c->samples->stored != NULL;
    bool histograms = c->options->page || recipe_method(recipe)->threshold;
    bool tunes = recipe_uses(recipe, TECHNIQUE_ROUNDING | TECHNIQUE_BIAS_CORRECTION);
    Observer o = {.samples = c->samples,
                  .moments = tunes ? moments_create(c->arena, g) : NULL,
                  .padding = padding_create(c->arena, g)};
    if (!stored)
        o.statistics = c->statistics = statistics_create(c->arena, g->value_ids, histograms);
    if ((stored && !load_statistics(c, g, &o)) || !checks_run(c->samples, c->imported, g))
        return false;
    if ((o.statistics || o.moments) &&
        !run_part(&o, g, stored ? PART_TUNING : PART_RANGES, WHOLE_SHARD))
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
    StatisticsHead head = {.shard = shard,
                           .inputs = c->samples->inputs.count,
                           .kept = samples_kept(c->arena, c->samples, shard)};
    Observer o = {.samples = c->samples,
                  .statistics = statistics_create(c->arena, g->value_ids, true),
                  .padding = padding_create(c->arena, g)};
    if (!describe_model(c, &head.origin, g->diag) ||
        !samples_describe(c->samples, &head.origin, g->diag) ||
        (shard.index == 0 && !checks_run(c->samples, c->imported, g)) ||
        !run_part(&o, g, PART_RANGES, shard))
        return false;
    NamedStatistics named = statistics_by_name(o.statistics, g);
    return statistics_file_write(path, &head, &named, read_feed, c->samples, g->diag);
}
