/* What each rounding does to the outputs when nothing else rounds. Small errors are independent, so
 * the noise of any plan is close to the sum over the roundings that it keeps. */
#ifndef QCC_COMPILER_PRECISION_EFFECTS_H
#define QCC_COMPILER_PRECISION_EFFECTS_H

#include "compiler/samples.h"
#include "passes/quantize/quantize.h"

/* A rounding that can be lifted by itself. */
typedef struct {
    Node *node;
    bool is_storage; /* as in LayerError */

    bool apportioned;
    double local;  /* the noise in its own result */
    double *noise; /* in each figure */
} Site;

/* A figure is the noise of a tensor that judges an output, or the mean over its channels. */
typedef struct {
    LIST(Site) sites;  /* in the order of a run */
    LIST(int) figures; /* the output of each */
    int64_t samples;
    double total_noise; /* over all sites and figures */
    int *first_sites;   /* by node id */
    int node_ids;
} Effects;

/* A node's sites follow each other from the first on. It may be of any graph with the same ids. */
static inline int first_site(const Effects *effects, const Node *n) {
    return n->id < effects->node_ids ? effects->first_sites[n->id] : 0;
}

static inline bool site_is_of(const Effects *effects, int site, const Node *n) {
    return site < effects->sites.count && effects->sites.items[site].node->id == n->id;
}

/* Lists the sites of a graph that choose-scales has planned, and measures them on trial samples in
 * about the time of `runs` float runs. */
bool effects_measure(Arena *arena, const Graph *planned, const Samples *samples,
                     const QuantizeOptions *options, double runs, Effects *out);

#endif
