/* Which roundings to lift out of 8 bits, going by their effects and the estimated time. */
#ifndef QCC_COMPILER_PRECISION_LIFTING_H
#define QCC_COMPILER_PRECISION_LIFTING_H

#include "compiler/precision/cost.h"
#include "compiler/precision/effects.h"

typedef struct {
    Graph *g; /* planned by choose-scales; its sites' nodes get and lose reasons to stay float */
    Effects effects;
    CostModel cost;
    const bool *pinned; /* by node id: may not be lifted */
} Lifter;

typedef struct {
    bool *lifted;  /* by site */
    bool *rounds;  /* by site; lifting one can spare its neighbours too */
    double *noise; /* predicted, by figure */
    double time;
    double int8_macs, weight_bytes;
} Plan;

typedef struct {
    const double *enough; /* by figure: less noise than this is worth nothing */
    double most_slowdown; /* as a part of the time without lifting */
    /* The dB that each 1% of burden must buy. At 0, the plan is the cheapest that has enough. */
    double price;
} Goal;

/* Lifts nothing. */
Plan lifting_start(Arena *arena, const Lifter *lifter);
/* How many neighbouring sites are lifted together: 1 but in a huge graph. */
int lifting_run_length(const Lifter *lifter);
/* The same plan but for one site, and those of its run that are not pinned. */
Plan lifting_toggle(Arena *arena, const Lifter *lifter, const Plan *plan, int site);
Plan lifting_choose(Arena *arena, const Lifter *lifter, const Goal *goal);

/* Its time over that of `start`, and a tenth as much for its size: an embedding table in float
 * takes no longer, but is not free. */
double plan_burden(const Plan *plan, const Plan *start);
/* The site's part of the noise at the outputs when nothing is lifted. */
double site_share(const Effects *effects, int site);
/* Gives the lifted nodes their reasons in a graph with the same ids. */
void plan_apply(const Lifter *lifter, const Plan *plan, Graph *g);

#endif
