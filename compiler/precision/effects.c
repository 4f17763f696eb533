#include "compiler/precision/effects.h"

#include "compiler/precision/probes.h"
#include "compiler/precision/twins.h"
#include "compiler/terminal.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/rounding.h"
#include "passes/quantize/storage.h"

#include <math.h>

typedef struct {
    Arena *arena; /* for the measuring alone */
    Diag *diag;
    const Samples *samples;
    Effects *effects;
    Probes probes;
    Values values; /* of the probes */
    int group_size, groups;
    int64_t feeds;
    Padding *padding;
    Twins *twins;
    Tally **tallies;      /* [groups, probes]; NULL where the group cannot change the probe */
    double *group_locals; /* the sum of `local` over each group */
} Trial;

static bool is_computed_with(const Value *v, const bool *stored) {
    FOR_EACH_USE (use, v)
        if (use_computes_with_stored(use, stored))
            return true;
    return false;
}

static void list_sites(Arena *arena, const Graph *g, Effects *effects) {
    const bool *stored = storage_plan(arena, g);
    effects->node_ids = g->node_ids;
    effects->first_sites = NEW_ARRAY(arena, int, g->node_ids);
    FOR_EACH_NODE (n, g) {
        effects->first_sites[n->id] = effects->sites.count;
        if (node_is_for_int8(n) || node_weights_to_round(n))
            LIST_PUSH(arena, &effects->sites, (Site){.node = n});
        if (n->out_count && stored[n->out[0]->id] && is_computed_with(n->out[0], stored))
            LIST_PUSH(arena, &effects->sites, (Site){.node = n, .is_storage = true});
    }
}

/* A run with a group on computes half the graph on average. Where the time does not reach to each
 * site on a few feeds, neighbours are measured together. */
static void spend(Trial *t, double runs) {
    enum { LEAST_FEEDS = 2, LEAST_GROUPS = 8 };
    const double PLAIN_RUN = 2, GROUP_RUN = 0.55;
    int sites = t->effects->sites.count;
    double feeds = fmax(floor(runs / (PLAIN_RUN + GROUP_RUN * sites)), LEAST_FEEDS);
    t->feeds = (int64_t)fmin(feeds, (double)samples_feed_count(t->samples, PART_TRIAL));
    double groups = fmax((runs / (double)t->feeds - PLAIN_RUN) / GROUP_RUN, LEAST_GROUPS);
    t->group_size = (int)fmax(ceil(sites / groups - 0.01), 1);
    t->groups = (sites + t->group_size - 1) / t->group_size;
}

static bool try_group(Trial *t, int group, const Feed *feed, const Tensor *expected) {
    Arena *arena = arena_create();
    Tensor *actual = NEW_ARRAY(arena, Tensor, t->probes.count);
    bool ok = twins_run_group(t->twins, arena, group, actual);
    for (int i = 0; ok && i < t->probes.count; i++) {
        const Type *type = &t->values.items[i]->type;
        Tally **tally = &t->tallies[group * t->probes.count + i];
        if (!actual[i].data)
            continue;
        *tally = *tally ? *tally : tally_create(t->arena, type);
        tally_add(*tally, &expected[i], actual[i].data, padding_hidden_rows(t->padding, type),
                  feed);
    }
    arena_free(arena);
    return ok;
}

static bool try_feed(Trial *t, int64_t k) {
    Arena *arena = arena_create();
    Tensor *expected = NEW_ARRAY(arena, Tensor, t->probes.count);
    int64_t index = k * samples_feed_count(t->samples, PART_TRIAL) / t->feeds;
    Feed feed;
    bool ok = samples_read(t->samples, PART_TRIAL, index, arena, &feed, t->diag) &&
              padding_update(t->padding, arena, feed.tensors, t->diag) &&
              twins_run_plain(t->twins, arena, &feed, t->padding, expected);
    for (int group = 0; ok && group < t->groups; group++) {
        progress_show(t->diag, "weighing layers", k * t->groups + group, t->feeds * t->groups);
        ok = try_group(t, group, &feed, expected);
    }
    t->effects->samples += ok ? feed.samples : 0;
    arena_free(arena);
    return ok;
}

static void add_figure(Arena *arena, Trial *t, int probe, bool of_channels) {
    Effects *e = t->effects;
    for (int i = 0; i < e->sites.count; i++) {
        const Tally *tally = t->tallies[i / t->group_size * t->probes.count + probe];
        double noise = !tally ? 0 : of_channels ? tally_channels(tally).mean : tally_noise(tally);
        /* A group's effect is shared out by its sites' own noise. */
        double total = t->group_locals[i / t->group_size];
        Site *site = &e->sites.items[i];
        site->noise[e->figures.count] = noise * (total > 0 ? site->local / total : 0);
    }
    LIST_PUSH(arena, &e->figures, t->probes.items[probe].output);
}

static bool mixes_ranges(const Trial *t, int probe) {
    for (int group = 0; group < t->groups; group++)
        if (t->tallies[group * t->probes.count + probe])
            return tally_channels(t->tallies[group * t->probes.count + probe]).mixed;
    return false;
}

static void conclude(Arena *arena, Trial *t) {
    Effects *e = t->effects;
    t->group_locals = NEW_ARRAY(t->arena, double, t->groups);
    for (int i = 0; i < e->sites.count; i++) {
        Site *site = &e->sites.items[i];
        site->apportioned = t->group_size > 1;
        site->local = twins_local_noise(t->twins, i);
        site->noise = NEW_ARRAY(arena, double, 2 * t->probes.count);
        t->group_locals[i / t->group_size] += site->local;
    }
    for (int probe = 0; probe < t->probes.count; probe++) {
        add_figure(arena, t, probe, false);
        if (mixes_ranges(t, probe))
            add_figure(arena, t, probe, true);
    }
    for (int i = 0; i < e->sites.count; i++)
        for (int f = 0; f < e->figures.count; f++)
            e->total_noise += e->sites.items[i].noise[f];
}

bool effects_measure(Arena *arena, const Graph *planned, const Samples *samples,
                     const QuantizeOptions *options, double runs, Effects *out) {
    *out = (Effects){0};
    Trial t = {.diag = planned->diag, .samples = samples, .effects = out};
    t.probes = probes_find(arena, planned, NULL);
    if (t.probes.count)
        list_sites(arena, planned, out);
    if (!out->sites.count)
        return true;
    t.arena = arena_create();
    t.values = probes_for_search(t.arena, &t.probes);
    spend(&t, runs);
    t.tallies = NEW_ARRAY(t.arena, Tally *, t.groups * t.probes.count);
    t.padding = padding_create(t.arena, planned);
    t.twins = twins_create(t.arena, planned, out, t.group_size, &t.values, options);
    bool ok = t.twins != NULL;
    for (int64_t k = 0; ok && k < t.feeds; k++)
        ok = try_feed(&t, k);
    progress_show(t.diag, "weighing layers", 1, 1);
    if (ok)
        conclude(arena, &t);
    twins_free(t.twins);
    arena_free(t.arena);
    return ok;
}
