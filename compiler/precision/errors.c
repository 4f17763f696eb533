#include "compiler/precision/precision.h"

#include <math.h>
#include <stdlib.h>

static int compare_shares(const void *first, const void *second) {
    const LayerError *a = first, *b = second;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return a->position != b->position ? a->position - b->position : a->is_storage - b->is_storage;
}

/* By site. Sites that can only be lifted together share their cost evenly. */
static const double *costs_of_lifting(const Precision *p) {
    int count = p->lifter.effects.sites.count, run = count ? lifting_run_length(&p->lifter) : 1;
    double *costs = NEW_ARRAY(p->arena, double, count);
    for (int first = 0; first < count; first += run) {
        Arena *arena = arena_create();
        Plan alone = lifting_toggle(arena, &p->lifter, &p->start, first);
        arena_free(arena);
        int end = first + run < count ? first + run : count;
        for (int i = first; i < end; i++)
            costs[i] = precision_slowdown(p, &alone) / (end - first);
    }
    return costs;
}

static LayerError error_of(const Precision *p, int index, const Fidelity *fidelity) {
    const Effects *e = &p->lifter.effects;
    const Site *site = &e->sites.items[index];
    double worst = 0;
    for (int f = 0; f < e->figures.count; f++)
        worst = fmax(worst, site->noise[f]);
    return (LayerError){.is_storage = site->is_storage,
                        .lifted = !p->plan.rounds[index],
                        .apportioned = site->apportioned,
                        .local_db = noise_to_db(site->local),
                        .accumulated_db = accumulated_db(fidelity->accumulated, site->node->out[0]),
                        .effect_db = noise_to_db(worst),
                        .share = site_share(e, index)};
}

LayerErrors precision_errors(const Precision *p, const Graph *original, const Fidelity *fidelity) {
    const Effects *e = &p->lifter.effects;
    LayerErrors errors = {0};
    const double *costs = costs_of_lifting(p);
    int position = 0;
    FOR_EACH_NODE (n, original) {
        for (int i = first_site(e, n); site_is_of(e, i, n); i++) {
            LayerError error = error_of(p, i, fidelity);
            error.node = n;
            error.cost = costs[i];
            error.position = position;
            LIST_PUSH(p->arena, &errors, error);
        }
        position += n->in_count > 0;
    }
    if (errors.count)
        qsort(errors.items, (size_t)errors.count, sizeof *errors.items, compare_shares);
    return errors;
}
