#include "compiler/precision/precision.h"

#include "compiler/precision/drop.h"
#include "compiler/precision/headroom.h"
#include "passes/quantize/given.h"

#include <math.h>

/* Without a target, lifting may add this many percent of time, each of which must buy this many dB,
 * in outputs that are not already this good. */
static const double DEFAULT_SLOWDOWN = 5, DEFAULT_PRICE_DB = 0.2, AMPLE_DB = 36;

/* How many float runs each of the searches may cost. */
static double affordable_runs(const Precision *p, const CostModel *cost) {
    const double RUNS_A_FEED = 6, LEAST_NS = 1e9, MOST_NS = 6e9, LONGER = 8;
    double run =
        fmax(cost_estimate(cost, NULL), 1) * (double)p->samples->count / (double)p->samples->feeds;
    double feeds = (double)samples_feed_count(p->samples, PART_TRIAL);
    double runs = fmin(fmax(RUNS_A_FEED * feeds * run, LEAST_NS), MOST_NS) / run;
    /* Where a graph has thousands of tiny layers, walking it takes longer than computing it. */
    const double MOST_VISITS = 2e6;
    runs = fmin(runs, MOST_VISITS / cost->nodes);
    return p->options->optimization >= 2 ? LONGER * runs : runs;
}

static double most_slowdown(const Precision *p) {
    double percent = p->options->max_slowdown.given    ? p->options->max_slowdown.value
                     : has_accuracy_target(p->options) ? INFINITY
                                                       : DEFAULT_SLOWDOWN;
    return percent / 100;
}

static Plan best_bargain(const Precision *p, double slowdown) {
    double *enough = NEW_ARRAY(p->arena, double, p->lifter.effects.figures.count);
    /* Whoever allows more time values it less. */
    double thrift = DEFAULT_SLOWDOWN / fmax(100 * slowdown, DEFAULT_SLOWDOWN);
    for (int f = 0; f < p->lifter.effects.figures.count; f++)
        enough[f] = noise_from_db(AMPLE_DB) * thrift * thrift;
    return lifting_choose(p->arena, &p->lifter,
                          &(Goal){enough, slowdown, DEFAULT_PRICE_DB * thrift});
}

static Graph *build_plan(Arena *arena, const Precision *p, const Plan *plan) {
    Graph *g = graph_copy(arena, p->lifter.g);
    plan_apply(&p->lifter, plan, g);
    for (const Pass *pass = pass_find("choose-scales"); pass < passes + pass_count; pass++)
        if (!pass->run(g, &(PassOptions){.quantize = p->quantize}))
            return NULL;
    return g;
}

/* How a plan really fares against the targets. */
typedef struct {
    double *lacking_db; /* by output; negative where there is room */
    bool holds;
} Standing;

static bool judge_sqnr(Arena *arena, const Precision *p, const Graph *g, Part part, Standing *v) {
    Fidelity fidelity;
    if (!fidelity_measure(arena, p->lifter.g, g, p->samples, part, &fidelity))
        return false;
    for (int i = 0; i < g->outputs.count; i++) {
        double lacking = p->options->min_sqnr_db.value - fidelity_worst_db(&fidelity.outputs[i]);
        v->lacking_db[i] = fmax(v->lacking_db[i], lacking);
        v->holds &= lacking <= 0;
    }
    return true;
}

/* A metric says nothing of how far off a plan is, so the steps are fixed. */
static bool judge_drop(const Precision *p, const Graph *g, Standing *v) {
    const double STEP_DB = 2;
    double score;
    if (!drop_score(p->options->drop, g, p->options, &score))
        return false;
    bool holds = !drop_exceeds(p->options->drop, p->float_score, score);
    for (int i = 0; i < g->outputs.count; i++)
        v->lacking_db[i] = fmax(v->lacking_db[i], holds ? -STEP_DB / 2 : STEP_DB);
    v->holds &= holds;
    return true;
}

/* The samples set aside only pass or fail a plan that holds on the trial ones. */
static bool judge(const Precision *p, const Plan *plan, Standing *v) {
    int outputs = p->lifter.g->outputs.count;
    *v = (Standing){NEW_ARRAY(p->arena, double, outputs), true};
    for (int i = 0; i < outputs; i++)
        v->lacking_db[i] = -SQNR_LIMIT_DB;
    Arena *arena = arena_create();
    const Graph *g = build_plan(arena, p, plan);
    bool ok = g != NULL, by_sqnr = p->options->min_sqnr_db.given;
    ok = ok && (!by_sqnr || judge_sqnr(arena, p, g, PART_TRIAL, v));
    ok = ok && (!by_sqnr || !v->holds || judge_sqnr(arena, p, g, PART_CHECK, v));
    ok = ok && (!p->options->drop || !v->holds || judge_drop(p, g, v));
    arena_free(arena);
    return ok;
}

/* Predictions are trusted only for the change from a plan that was measured. */
static Plan corrected(const Precision *p, const Plan *from, const double *lacking_db,
                      double margin_db, double slowdown, bool *reached) {
    const Effects *e = &p->lifter.effects;
    double *enough = NEW_ARRAY(p->arena, double, e->figures.count);
    for (int f = 0; f < e->figures.count; f++)
        enough[f] = from->noise[f] * noise_from_db(lacking_db[e->figures.items[f]] + margin_db);
    Plan plan = lifting_choose(p->arena, &p->lifter, &(Goal){enough, slowdown});
    *reached = true;
    for (int f = 0; f < e->figures.count; f++)
        *reached &= plan.noise[f] <= enough[f];
    return plan;
}

/* Aims by the predictions and corrects by measurement, with a margin that grows with each miss.
 * Once a plan holds, further rounds try for a cheaper one. If none holds, the last is chosen. */
static bool meet_targets(Precision *p) {
    enum { MOST_MISSES = 10 };
    int retries = p->options->optimization >= 2 ? 5 : 1;
    bool held = false, reached = true;
    Plan plan = p->start;
    for (int misses = 0; misses < MOST_MISSES;) {
        Standing v;
        if (!judge(p, &plan, &v))
            return false;
        p->plan = v.holds || !held ? plan : p->plan;
        held |= v.holds;
        misses += !v.holds;
        if (held ? retries-- == 0 : !reached)
            break;
        double margin_db = held ? 0.1 : 0.2 * misses * misses;
        plan = corrected(p, &plan, v.lacking_db, margin_db, most_slowdown(p), &reached);
        if (held && plan_burden(&plan, &p->start) >= plan_burden(&p->plan, &p->start))
            break;
    }
    return true;
}

static bool search(Precision *p) {
    Lifter *l = &p->lifter;
    l->cost = cost_model(p->arena, l->g, p->typical);
    if (!effects_measure(p->arena, l->g, p->samples, p->quantize, affordable_runs(p, &l->cost),
                         &l->effects))
        return false;
    p->plan = p->start = lifting_start(p->arena, l);
    if (!l->effects.sites.count || !recipe_uses(&p->quantize->recipe, TECHNIQUE_LIFTING))
        return true;
    if (has_accuracy_target(p->options))
        return meet_targets(p);
    p->plan = best_bargain(p, most_slowdown(p));
    return true;
}

bool precision_prepare(Precision *p, const Graph *g) {
    const CompileOptions *options = p->options;
    if (options->overrides &&
        (!overrides_read(p->arena, options->overrides, &p->overrides, g->diag) ||
         !overrides_check(p->arena, &p->overrides, g)))
        return false;
    return !options->drop || drop_score(options->drop, g, options, &p->float_score);
}

bool precision_tune_headroom(const Precision *p, Graph *g, const Statistics *statistics) {
    CostModel cost = cost_model(p->arena, g, p->typical);
    return p->samples->is_random ||
           headroom_tune(g, statistics, p->samples, affordable_runs(p, &cost), p->quantize);
}

bool precision_choose(void *context, Graph *g) {
    Precision *p = context;
    Lifter *l = &p->lifter;
    if (!(l->pinned = overrides_apply(p->arena, &p->overrides, g)))
        return false;
    bool searches = p->samples->count && !p->samples->is_random && !graph_is_settled(g);
    if (!searches && !p->overrides.pins.count)
        return true;
    l->g = graph_copy(p->arena, g);
    if (!pass_choose_scales(l->g, &(PassOptions){.quantize = p->quantize}) ||
        !overrides_check(p->arena, &p->overrides, l->g) || (searches && !search(p)))
        return false;
    plan_apply(l, &p->plan, g);
    return true;
}

double precision_slowdown(const Precision *p, const Plan *plan) {
    return p->start.time > 0 ? plan->time / p->start.time - 1 : 0;
}

static double worst_predicted_db(const Precision *p, const Plan *plan) {
    double worst = 0;
    for (int f = 0; f < p->lifter.effects.figures.count; f++)
        worst = fmax(worst, plan->noise[f]);
    return noise_to_db(worst);
}

static void advise_target(const Precision *p, const double *db, Advice *advice) {
    enum { TARGET_DB = 20 };
    double *lacking_db = NEW_ARRAY(p->arena, double, p->lifter.g->outputs.count);
    for (int i = 0; i < p->lifter.g->outputs.count; i++)
        lacking_db[i] = TARGET_DB - db[i];
    bool reached;
    Plan plan = corrected(p, &p->plan, lacking_db, 0, INFINITY, &reached);
    advice->min_sqnr_db = reached ? TARGET_DB : 0;
    advice->its_slowdown = precision_slowdown(p, &plan);
}

static void advise_slowdown(const Precision *p, Advice *advice) {
    const double PERCENTS[] = {25, 50, 100}, NOTABLE_DB = 2;
    for (int i = 0; i < COUNT(PERCENTS) && advice->max_slowdown == 0; i++) {
        Plan plan = best_bargain(p, PERCENTS[i] / 100);
        advice->its_gain_db = worst_predicted_db(p, &plan) - worst_predicted_db(p, &p->plan);
        advice->max_slowdown = advice->its_gain_db >= NOTABLE_DB ? PERCENTS[i] : 0;
    }
}

Advice precision_advise(const Precision *p, const Fidelity *fidelity) {
    Advice advice = {0};
    if (!p->lifter.effects.sites.count || has_accuracy_target(p->options) ||
        !recipe_uses(&p->quantize->recipe, TECHNIQUE_LIFTING))
        return advice;
    double *db = NEW_ARRAY(p->arena, double, p->lifter.g->outputs.count), worst = SQNR_LIMIT_DB;
    for (int i = 0; i < p->lifter.g->outputs.count; i++) {
        db[i] = fidelity_worst_db(&fidelity->outputs[i]);
        worst = fmin(worst, db[i]);
    }
    if (worst < POOR_SQNR_DB)
        advise_target(p, db, &advice);
    /* A few sure samples can flatter probabilities, but not the logits that predictions go by. */
    else if (fmin(worst, worst_predicted_db(p, &p->plan)) < SAFE_SQNR_DB)
        advise_slowdown(p, &advice);
    return advice;
}
