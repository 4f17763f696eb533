#include "passes/layout/regions.h"

#include "ir/eval.h"
#include "ir/ops/movement.h"
#include "passes/rewrite/edit.h"
#include "passes/rewrite/view.h"

#include <math.h>
#include <string.h>

enum {
    MAX_CANDIDATES = 8,
    TYPICAL_EXTENT = 256,
    STEP_COST = 4096, /* of running a transpose at all, in elements */
};

/* A layout to try, and whether it undoes a transpose on the way into the region. */
typedef struct {
    int64_t perm[MAX_RANK];
    bool sinks;
} Candidate;

typedef struct {
    Arena *arena;
    int rank;
    Nodes members; /* in the graph's order */
    Values entering;
    Candidate candidates[MAX_CANDIDATES];
    int candidate_count;
} Region;

/* By node id. Nodes that are made later belong to no region. */
typedef struct {
    int count;
    Region **of;
} Regions;

static bool is_member(const Regions *regions, const Region *r, const Node *n) {
    return n->id < regions->count && regions->of[n->id] == r;
}

static double estimate(Dim d);

static double estimate_atom(const DimAtom *atom) {
    if (atom->kind == DIM_SYMBOL)
        return TYPICAL_EXTENT;
    double a = estimate(atom->a), b = estimate(atom->b);
    if (atom->kind == DIM_DIV)
        return floor(a / fmax(b, 1));
    return atom->kind == DIM_MIN ? fmin(a, b) : fmax(a, b);
}

static double estimate(Dim d) {
    double sum = (double)d.value;
    for (int i = 0; d.poly && i < d.poly->term_count; i++) {
        const DimTerm *term = &d.poly->terms[i];
        double product = (double)term->coefficient;
        for (int k = 0; k < term->factor_count; k++)
            product *= estimate_atom(term->factors[k]);
        sum += product;
    }
    return sum;
}

static double transpose_cost(const Type *t) {
    double product = 1;
    for (int i = 0; i < t->rank; i++)
        product *= fmax(estimate(t->dim[i]), 1);
    return product + STEP_COST;
}

static double view_cost(const View *view) {
    return view_is_dense(view) ? 0 : transpose_cost(&view->type);
}

/* `v` at the region's rank, seen from as far back as reshapes and transposes allow. */
static View entering_view(const Region *r, const Value *v) {
    Moves moves = moves_before(v, false);
    View view;
    int first = 0;
    while (first < moves.count && !view_of_moves(&moves, first, &view))
        first++;
    if (first == moves.count)
        view = view_dense(r->arena, &v->type);
    view.type.rank = r->rank;
    for (int i = 0, added = r->rank - v->type.rank; i < r->rank; i++)
        view.type.dim[i] = i < added ? dim_of(1) : v->type.dim[i - added];
    return view;
}

static double entering_change(const Regions *regions, const Region *r, const Value *v, Ints perm) {
    View view = entering_view(r, v);
    double saved = view_cost(&view);
    FOR_EACH_USE (use, v)
        if (!is_member(regions, r, use->node))
            saved = 0;
    return (view_transpose(&view, perm) ? view_cost(&view) : transpose_cost(&v->type)) - saved;
}

/* What the reshapes and transposes from `n` on cost, given the view of its operand. */
static double onward_cost(View view, const Node *n) {
    for (int i = 0; n && node_is_reordering(n) && i < MAX_MOVES; i++) {
        if (!view_apply(&view, n))
            return transpose_cost(&view.type);
        n = value_only_user(n->out[0]);
    }
    return view_cost(&view);
}

static double leaving_change(const Regions *regions, const Region *r, const Value *v, Ints perm) {
    View now = view_dense(r->arena, &v->type);
    Type transposed = v->type;
    for (int i = 0; i < r->rank; i++)
        transposed.dim[i] = v->type.dim[perm.items[i]];
    View then = view_dense(r->arena, &transposed);
    if (!view_transpose(&then, perm_inverse(r->arena, perm)))
        return transpose_cost(&v->type);
    double change = 0, shared = 0;
    FOR_EACH_USE (use, v)
        if (node_is_reordering(use->node))
            change += onward_cost(then, use->node) - onward_cost(now, use->node);
        else if (!is_member(regions, r, use->node))
            shared = view_cost(&then);
    return change + shared;
}

/* The elements that the layout saves from being transposed; negative if it is not wanted. */
static double gain(const Regions *regions, const Region *r, const Candidate *c) {
    Ints perm = {r->rank, c->perm};
    double entering = 0, leaving = 0;
    for (int i = 0; i < r->entering.count; i++)
        entering += entering_change(regions, r, r->entering.items[i], perm);
    for (int i = 0; i < r->members.count; i++)
        for (int k = 0; k < r->members.items[i]->out_count; k++)
            leaving += leaving_change(regions, r, r->members.items[i]->out[k], perm);
    /* On a tie the transposes go later, which brings the region next to the layers before it. */
    bool sinks = entering < 0 || (entering == 0 && c->sinks);
    return -(entering + leaving) + (sinks ? 0.5 : -0.5);
}

static void add_candidate(Region *r, Ints perm, bool sinks) {
    Candidate c = {.sinks = sinks};
    bool identity = true;
    for (int i = 0; i < perm.count; i++) {
        c.perm[i] = perm.items[i];
        identity = identity && perm.items[i] == i;
    }
    for (int i = 0; i < r->candidate_count; i++)
        if (memcmp(r->candidates[i].perm, c.perm, sizeof c.perm) == 0)
            return;
    if (!identity && perm.count == r->rank && r->candidate_count < MAX_CANDIDATES)
        r->candidates[r->candidate_count++] = c;
}

/* The layout in which the axes lie in memory. Axes of extent 1 keep their places. */
static void add_memory_order(Region *r, const View *view) {
    ViewAxes axes;
    if (!view_axes(view, &axes))
        return;
    int64_t perm[MAX_RANK];
    double strides[MAX_RANK];
    for (int i = 0; i < r->rank; i++) {
        bool unit = axes.first[i] == axes.first[i + 1];
        perm[i] = i;
        strides[i] = unit ? 0 : fmax(estimate(axes.factors[axes.first[i]].stride), 1);
    }
    for (int i = 0; i < r->rank; i++)
        for (int j = i + 1; strides[perm[i]] > 0 && j < r->rank; j++)
            if (strides[perm[j]] > strides[perm[i]]) {
                int64_t axis = perm[i];
                perm[i] = perm[j];
                perm[j] = axis;
            }
    add_candidate(r, (Ints){r->rank, perm}, false);
}

static Ints perm_of(const Node *transpose) {
    return ((const TransposeAttrs *)transpose->attrs)->perm;
}

static void find_candidates(Region *r) {
    for (int i = 0; i < r->entering.count; i++)
        if (made_by(r->entering.items[i], OP_TRANSPOSE))
            add_candidate(r, perm_inverse(r->arena, perm_of(r->entering.items[i]->def)), true);
    for (int i = 0; i < r->members.count; i++)
        FOR_EACH_USE (use, r->members.items[i]->out[0])
            if (use->node->op == OP_TRANSPOSE)
                add_candidate(r, perm_of(use->node), false);
    for (int i = 0; i < r->entering.count; i++) {
        View view = entering_view(r, r->entering.items[i]);
        if (!view_is_dense(&view))
            add_memory_order(r, &view);
    }
}

static bool carries_layout(const Node *n, int operand) {
    return node_operand_has_layout(n, operand) && !value_known_tensor(n->in[operand]);
}

static void find_entering(const Regions *regions, Region *r, const Region **listed_in) {
    for (int i = 0; i < r->members.count; i++) {
        const Node *n = r->members.items[i];
        for (int k = 0; k < n->in_count; k++)
            if (carries_layout(n, k) && !is_member(regions, r, n->in[k]->def) &&
                listed_in[n->in[k]->id] != r) {
                listed_in[n->in[k]->id] = r;
                LIST_PUSH(r->arena, &r->entering, n->in[k]);
            }
    }
}

static const Candidate *best_layout(const Regions *regions, Region *r) {
    const Candidate *best = NULL;
    double best_gain = 0;
    find_candidates(r);
    for (const Candidate *c = r->candidates; c < r->candidates + r->candidate_count; c++) {
        double c_gain = gain(regions, r, c);
        if (c_gain > best_gain) {
            best = c;
            best_gain = c_gain;
        }
    }
    return best;
}

static int root_of(int *parents, int id) {
    while (parents[id] != id)
        id = parents[id] = parents[parents[id]];
    return id;
}

/* What constants decide is transposed by folding, which may erase its node. */
static bool joins_region(const Node *n) {
    return node_takes_any_layout(n) && !value_known_tensor(n->out[0]);
}

/* Joins each node with the operands of its rank, so nodes that share an operand join too. */
static Regions find_regions(Arena *arena, const Graph *g) {
    int *parents = NEW_ARRAY(arena, int, g->value_ids);
    for (int i = 0; i < g->value_ids; i++)
        parents[i] = i;
    FOR_EACH_NODE (n, g) {
        if (!joins_region(n))
            continue;
        for (int i = 1; i < n->out_count; i++)
            parents[n->out[i]->id] = n->out[0]->id;
        for (int i = 0; i < n->in_count; i++)
            if (carries_layout(n, i) && n->in[i]->type.rank == n->out[0]->type.rank)
                parents[root_of(parents, n->in[i]->id)] = n->out[0]->id;
    }
    Regions regions = {g->node_ids, NEW_ARRAY(arena, Region *, g->node_ids)};
    Region **by_root = NEW_ARRAY(arena, Region *, g->value_ids);
    FOR_EACH_NODE (n, g) {
        if (!joins_region(n))
            continue;
        Region **r = &by_root[root_of(parents, n->out[0]->id)];
        if (!*r)
            *r = arena_copy(arena, &(Region){arena, n->out[0]->type.rank}, sizeof(Region));
        LIST_PUSH(arena, &(*r)->members, n);
        regions.of[n->id] = *r;
    }
    return regions;
}

int transpose_regions(Graph *g) {
    Arena *arena = arena_create();
    Regions regions = find_regions(arena, g);
    LIST(Region *) in_order = {0};
    FOR_EACH_NODE (n, g)
        if (regions.of[n->id] && regions.of[n->id]->members.items[0] == n)
            LIST_PUSH(arena, &in_order, regions.of[n->id]);
    const Region **listed_in = NULL;
    int changed = 0, listed_count = 0;
    for (int i = 0; i < in_order.count && !g->failed; i++) {
        Region *r = in_order.items[i];
        if (listed_count < g->value_ids) {
            listed_count = 2 * g->value_ids;
            listed_in = NEW_ARRAY(arena, const Region *, listed_count);
        }
        find_entering(&regions, r, listed_in);
        const Candidate *best = best_layout(&regions, r);
        for (int k = 0; best && k < r->members.count; k++)
            node_transpose(r->members.items[k], (Ints){r->rank, best->perm});
        changed += best != NULL;
    }
    arena_free(arena);
    return changed;
}
