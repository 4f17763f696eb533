/* Two loads of one bundle can differ in speed for as long as they live, by where their memory
 * lies. So each round loads both anew, and it is the rounds that count as independent. */
#include "compiler/gates/speed.h"

#include "compiler/data/array.h"
#include "compiler/terminal.h"
#include "ir/map.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 12, MOST_ROUNDS = 4 * ROUNDS };
static const double CONFIDENCE = 0.99;
/* Short, so that whatever else loads the machine falls on both sides alike. */
static const double TURN_SECONDS = 0.005;

bool speed_judge(Arena *arena, RoundTimer *timer, void *context, double tolerance,
                 SpeedComparison *out) {
    Numbers slowdowns = {0};
    do {
        for (int i = 0; i < ROUNDS; i++) {
            double ratio;
            if (!timer(context, slowdowns.count, &ratio))
                return false;
            LIST_PUSH(arena, &slowdowns, ratio - 1);
        }
        out->slowdown = change_of_median(&slowdowns, CONFIDENCE);
    } while (slowdowns.count < MOST_ROUNDS && out->slowdown.low <= tolerance &&
             tolerance < out->slowdown.high);
    out->rounds = slowdowns.count;
    out->verdict = verdict_of(out->slowdown, tolerance);
    return true;
}

typedef struct {
    Arena *arena;
    Bench **benches;
    double round_seconds;
    Map by_name; /* of LayerTimes */
    LIST(LayerTimes *) layers;
} Race;

static LayerTimes *layer_named(Race *race, const char *name) {
    LayerTimes *layer = map_get(&race->by_name, name);
    if (!layer) {
        layer = NEW(race->arena, LayerTimes);
        layer->name = arena_strdup(race->arena, name);
        map_put(race->arena, &race->by_name, layer->name, layer);
        LIST_PUSH(race->arena, &race->layers, layer);
    }
    return layer;
}

static void describe_step(Arena *arena, StepTimes *side, QccStepProfile step) {
    side->macs += step.macs;
    side->steps = arena_printf(arena, *step.algorithm ? "%s%s%s (%s)" : "%s%s%s",
                               side->steps ? side->steps : "", side->steps ? " + " : "",
                               step.kernel, step.algorithm);
}

static bool profile_once(Race *race, int side, int round) {
    Bench *b = race->benches[side];
    QccInstance *instance = b->runner->instance;
    qcc_profile_enable(instance, 1);
    if (!runner_call(b->runner, &b->feed, &b->call, b->diag))
        return false;
    for (int i = 0; i < qcc_profile_count(instance); i++) {
        QccStepProfile step = qcc_profile_step(instance, i);
        StepTimes *own = &layer_named(race, *step.name ? step.name : step.kernel)->sides[side];
        if (round == 0)
            describe_step(race->arena, own, step);
        while (own->times.count <= round)
            LIST_PUSH(race->arena, &own->times, 0);
        own->times.items[round] += step.seconds * 1e3;
    }
    qcc_profile_enable(instance, 0);
    return true;
}

/* The first run only brings the bundle back into the caches. */
static bool take_turn(Bench *b, double *median) {
    Numbers times = {0};
    if (!runner_call(b->runner, &b->feed, &b->call, b->diag) ||
        !bench_time(b, 1, TURN_SECONDS, &times))
        return false;
    for (int i = 0; i < times.count; i++)
        LIST_PUSH(b->arena, &b->times, times.items[i]);
    *median = numbers_quantile(&times, 0.5);
    return true;
}

static bool time_round(void *context, int round, double *ratio) {
    Race *race = context;
    progress_show(race->benches[0]->diag, "timing", round, (round / ROUNDS + 1) * ROUNDS);
    for (int i = 0; i < SIDES; i++) {
        Bench *b = race->benches[(round + i) % SIDES];
        if (!runner_reload(b->runner, b->diag))
            return false;
    }
    Numbers ratios = {0};
    for (double end = bench_clock() + race->round_seconds; !ratios.count || bench_clock() < end;) {
        double ms[SIDES];
        for (int i = 0; i < SIDES; i++) {
            int side = (round + ratios.count + i) % SIDES;
            if (!take_turn(race->benches[side], &ms[side]) ||
                (!ratios.count && !profile_once(race, side, round)))
                return false;
        }
        LIST_PUSH(race->arena, &ratios, ms[CANDIDATE] / ms[BASELINE]);
    }
    *ratio = numbers_quantile(&ratios, 0.5);
    return true;
}

static int compare_added_time(const void *left, const void *right) {
    const LayerTimes *a = left, *b = right;
    double x = layer_added_ms(a), y = layer_added_ms(b);
    return x != y ? (x < y) - (x > y) : strcmp(a->name, b->name);
}

bool speed_compare(Bench *benches[SIDES], double seconds, double tolerance, SpeedComparison *out) {
    Race race = {benches[CANDIDATE]->arena, benches, SIDES * seconds / ROUNDS};
    *out = (SpeedComparison){0};
    bool ok = speed_judge(race.arena, time_round, &race, tolerance, out);
    progress_show(benches[CANDIDATE]->diag, "timing", 1, 1);
    for (int i = 0; ok && i < race.layers.count; i++) {
        LayerTimes *layer = race.layers.items[i];
        for (StepTimes *side = layer->sides; side < layer->sides + SIDES; side++)
            side->ms = side->times.count ? numbers_quantile(&side->times, 0.5) : 0;
        LIST_PUSH(race.arena, &out->layers, *layer);
    }
    if (out->layers.count)
        qsort(out->layers.items, (size_t)out->layers.count, sizeof(LayerTimes), compare_added_time);
    return ok;
}

static bool runs_in_int8(const StepTimes *side) {
    return side->steps && strstr(side->steps, "int8");
}

Cause speed_main_cause(const SpeedComparison *c) {
    /* Layers on one side only may be renamed ones, so their multiply-adds are taken together. */
    int64_t unmatched_macs[SIDES] = {0};
    for (const LayerTimes *layer = c->layers.items; layer < c->layers.items + c->layers.count;
         layer++)
        for (int side = 0; side < SIDES; side++)
            unmatched_macs[side] += layer->sides[!side].steps ? 0 : layer->sides[side].macs;
    double added[CAUSES] = {0};
    for (const LayerTimes *layer = c->layers.items; layer < c->layers.items + c->layers.count;
         layer++) {
        const StepTimes *now = &layer->sides[CANDIDATE], *before = &layer->sides[BASELINE];
        Cause cause = CAUSE_OTHER_STEPS;
        if (!now->steps || !before->steps)
            cause = unmatched_macs[CANDIDATE] > unmatched_macs[BASELINE] ? CAUSE_MORE_WORK : cause;
        else if (runs_in_int8(before) && !runs_in_int8(now))
            cause = CAUSE_FLOAT;
        else if (now->macs > before->macs)
            cause = CAUSE_MORE_WORK;
        else if (strcmp(now->steps, before->steps) == 0)
            cause = CAUSE_SAME_STEPS;
        added[cause] += layer_added_ms(layer);
    }
    Cause main_cause = CAUSE_SAME_STEPS;
    for (Cause cause = 0; cause < CAUSES; cause++)
        main_cause = added[cause] > added[main_cause] ? cause : main_cause;
    return main_cause;
}

static const char *shapes_text(const Bench *b) {
    Strings shapes = {0};
    for (const Tensor *t = b->feed.tensors; t < b->feed.tensors + b->runner->inputs.count; t++)
        LIST_PUSH(b->arena, &shapes, shape_text(b->arena, t->rank, t->shape));
    return joined_text(b->arena, shapes, ", ");
}

bool speed_prepare_baseline(Bench *b, const Bench *candidate, BenchOptions options) {
    Runner *r = b->runner;
    DimBindings extents = {0};
    for (int i = 0; i < r->inputs.count && i < candidate->runner->inputs.count; i++) {
        const Type *type = &r->inputs.items[i].type;
        const Tensor *fed = &candidate->feed.tensors[i];
        for (int axis = 0; type->rank == fed->rank && axis < type->rank; axis++)
            if (dim_as_atom(type->dim[axis]))
                LIST_PUSH(
                    b->arena, &extents,
                    (DimBinding){dim_as_atom(type->dim[axis])->name, dim_of(fed->shape[axis])});
    }
    for (int i = 0; i < r->typical.count; i++)
        LIST_PUSH(b->arena, &extents, r->typical.items[i]);
    r->typical = extents;
    options.batch = candidate->feed.rows;
    if (!bench_prepare(b, &options))
        return false;
    if (strcmp(shapes_text(b), shapes_text(candidate)) != 0)
        diag_warning(b->diag, "%s takes %s, but the baseline takes %s", candidate->runner->path,
                     shapes_text(candidate), shapes_text(b));
    return true;
}
