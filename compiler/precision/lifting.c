/* A knapsack whose items interact: two neighbours in float need no conversion between them. So each
 * candidate is priced by planning the storage again, given what is already lifted. */
#include "compiler/precision/lifting.h"

#include "compiler/precision/tally.h"
#include "passes/quantize/roles.h"
#include "passes/quantize/storage.h"

#include <math.h>
#include <stdlib.h>

/* With less of the multiply-adds in INT8, a float build is the honest answer. */
static const double LEAST_INT8_SHARE = 0.1;

static const char **reason_of(Node *n, const Site *site) {
    return site->is_storage ? &n->float_result : &n->float_reason;
}

static Plan evaluate(Arena *arena, const Lifter *l, bool *lifted) {
    const Effects *e = &l->effects;
    Plan plan = {lifted, NEW_ARRAY(arena, bool, e->sites.count),
                 NEW_ARRAY(arena, double, e->figures.count)};
    for (int i = 0; i < e->sites.count; i++)
        *reason_of(e->sites.items[i].node, &e->sites.items[i]) = lifted[i] ? "on trial" : NULL;
    Arena *scratch = arena_create();
    const bool *stored = storage_plan(scratch, l->g);
    plan.time = cost_estimate(&l->cost, stored);
    plan.weight_bytes = cost_weight_bytes(&l->cost);
    for (int i = 0; i < e->sites.count; i++) {
        const Site *site = &e->sites.items[i];
        plan.rounds[i] = site->is_storage ? stored[site->node->out[0]->id] : !lifted[i];
        for (int f = 0; plan.rounds[i] && f < e->figures.count; f++)
            plan.noise[f] += site->noise[f];
        if (!site->is_storage && node_is_for_int8(site->node))
            plan.int8_macs += l->cost.macs[site->node->id];
        *reason_of(site->node, site) = NULL;
    }
    arena_free(scratch);
    return plan;
}

Plan lifting_start(Arena *arena, const Lifter *lifter) {
    return evaluate(arena, lifter, NEW_ARRAY(arena, bool, lifter->effects.sites.count));
}

/* Pricing a candidate takes a walk of the graph, so a huge graph must have fewer of them. */
int lifting_run_length(const Lifter *lifter) {
    const double MOST_VISITS = 2e6, LEAST_RUNS = 64;
    double sites = lifter->effects.sites.count;
    return (int)fmax(ceil(sites / fmax(MOST_VISITS / lifter->cost.nodes, LEAST_RUNS)), 1);
}

static bool is_pinned(const Lifter *lifter, int site) {
    return lifter->pinned[lifter->effects.sites.items[site].node->id];
}

Plan lifting_toggle(Arena *arena, const Lifter *lifter, const Plan *plan, int site) {
    bool *lifted = arena_copy(arena, plan->lifted, (size_t)lifter->effects.sites.count);
    int run = lifting_run_length(lifter), first = site / run * run;
    for (int i = first; i < first + run && i < lifter->effects.sites.count; i++)
        lifted[i] = i == site || !is_pinned(lifter, i) ? !plan->lifted[site] : lifted[i];
    return evaluate(arena, lifter, lifted);
}

double plan_burden(const Plan *plan, const Plan *start) {
    /* Below this, size hardly matters. */
    const double SMALL = 1e6;
    return plan->time / start->time + 0.1 * plan->weight_bytes / (start->weight_bytes + SMALL);
}

typedef struct {
    int site;
    double merit; /* noise spared for the time added, when it was last tried */
} Candidate;

typedef struct {
    const Lifter *lifter;
    const Goal *goal;
    Plan start;
    LIST(Candidate) candidates;
} Search;

static double counted_noise(const Search *s, const Plan *plan) {
    double sum = 0;
    for (int f = 0; f < s->lifter->effects.figures.count; f++)
        sum += fmax(plan->noise[f], s->goal->enough[f]);
    return sum;
}

static double worth(const Search *s, const Plan *plan) {
    return noise_to_db(counted_noise(s, plan)) -
           s->goal->price * 100 * plan_burden(plan, &s->start);
}

/* No more of the multiply-adds may go either: overheads that hide their cost at the typical shapes
 * will not in a large batch. */
static bool is_affordable(const Search *s, const Plan *plan) {
    double most = s->goal->most_slowdown;
    return plan->time <= (1 + most) * s->start.time &&
           plan->int8_macs >= fmax(1 - most, LEAST_INT8_SHARE) * s->start.int8_macs;
}

/* 0 if the site is of no use or cannot be afforded. */
static double merit_of(const Search *s, const Plan *plan, int site) {
    if (!plan->rounds[site])
        return 0;
    Arena *arena = arena_create();
    Plan next = lifting_toggle(arena, s->lifter, plan, site);
    double spared = counted_noise(s, plan) - counted_noise(s, &next);
    arena_free(arena);
    /* Nothing counts as free, or every trifle would be lifted. */
    double added = plan_burden(&next, &s->start) - plan_burden(plan, &s->start);
    return is_affordable(s, &next) ? spared / fmax(added, 5e-4) : 0;
}

static int compare_candidates(const void *first, const void *second) {
    const Candidate *a = first, *b = second;
    return a->merit != b->merit ? (a->merit > b->merit ? -1 : 1) : a->site - b->site;
}

/* The best site, or -1. Merits change little from step to step, so only those that led, and those
 * near the site lifted last, are tried again; all are when none of these will do. */
static int best_site(Search *s, const Plan *plan, int last) {
    enum { LEADERS = 12, NEAR = 6 };
    int best = -1, near = NEAR * lifting_run_length(s->lifter);
    double most = 0;
    for (int i = 0; i < s->candidates.count; i++) {
        Candidate *c = &s->candidates.items[i];
        if (last >= 0 && i >= LEADERS && abs(c->site - last) > near)
            continue;
        c->merit = merit_of(s, plan, c->site);
        best = c->merit > most ? c->site : best;
        most = fmax(most, c->merit);
    }
    if (s->candidates.count)
        qsort(s->candidates.items, (size_t)s->candidates.count, sizeof(Candidate),
              compare_candidates);
    return best < 0 && last >= 0 ? best_site(s, plan, -1) : best;
}

/* Later choices can make earlier ones needless. */
static Plan put_back_needless(Arena *arena, const Search *s, Plan plan) {
    int run = lifting_run_length(s->lifter), tried = -1;
    for (int i = 0; i < s->lifter->effects.sites.count; i++) {
        if (!plan.lifted[i] || i / run == tried)
            continue;
        tried = i / run;
        Plan without = lifting_toggle(arena, s->lifter, &plan, i);
        if (is_affordable(s, &without) &&
            (s->goal->price > 0 ? worth(s, &without) >= worth(s, &plan)
                                : counted_noise(s, &without) <= counted_noise(s, &plan)))
            plan = without;
    }
    return plan;
}

Plan lifting_choose(Arena *arena, const Lifter *lifter, const Goal *goal) {
    Search s = {lifter, goal, lifting_start(arena, lifter)};
    int run = lifting_run_length(lifter), listed = -1;
    for (int i = 0; i < lifter->effects.sites.count; i++)
        if (!is_pinned(lifter, i) && i / run != listed) {
            LIST_PUSH(arena, &s.candidates, (Candidate){i});
            listed = i / run;
        }
    Plan plan = s.start, best = plan;
    for (int site = best_site(&s, &plan, -1); site >= 0; site = best_site(&s, &plan, site)) {
        plan = lifting_toggle(arena, lifter, &plan, site);
        best = goal->price == 0 || worth(&s, &plan) > worth(&s, &best) ? plan : best;
    }
    return put_back_needless(arena, &s, best);
}

double site_share(const Effects *effects, int site) {
    double own = 0;
    for (int f = 0; f < effects->figures.count; f++)
        own += effects->sites.items[site].noise[f];
    return effects->total_noise > 0 ? own / effects->total_noise : 0;
}

void plan_apply(const Lifter *lifter, const Plan *plan, Graph *g) {
    const Effects *e = &lifter->effects;
    FOR_EACH_NODE (n, g)
        for (int i = first_site(e, n); site_is_of(e, i, n); i++)
            if (plan->lifted[i])
                *reason_of(n, &e->sites.items[i]) = arena_printf(
                    g->arena, "in 8 bits it made %.1f%% of the noise", 100 * site_share(e, i));
}
