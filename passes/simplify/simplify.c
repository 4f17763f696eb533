/* simplify: the user's rules, ours and the rewrites in C, in turn until none applies. */
#include "passes/pass.h"
#include "passes/rewrite/scaling.h"
#include "passes/rewrite/shared.h"
#include "passes/rewrite/view.h"
#include "passes/simplify/rewrites.h"

/* Also ends a fight between a user's rule and one of ours. */
enum { MAX_ROUNDS = 10 };

static bool drop_whole_slice(Node *n) {
    View view;
    return n->op == OP_SLICE && view_of_moves(&(Moves){1, {n}}, 0, &view) && view_is_dense(&view) &&
           type_equal(&n->in[0]->type, &n->out[0]->type) && replace_value(n->out[0], n->in[0]);
}

static bool merge_concats(Node *n) {
    /* A chain is merged a link at a time, which would be quadratic without a bound. */
    enum { MAX_PARTS = 256 };
    if (n->op != OP_CONCAT)
        return false;
    Values parts = {0};
    for (int i = 0; i < n->in_count; i++) {
        const Node *inner = made_by(n->in[i], OP_CONCAT);
        bool merges = inner && inner->in_count < MAX_PARTS && value_only_user(n->in[i]) &&
                      attrs_equal(n->desc->attrs, n->attrs, inner->attrs);
        for (int k = 0; k < (merges ? inner->in_count : 1); k++)
            LIST_PUSH(n->graph->arena, &parts, merges ? inner->in[k] : n->in[i]);
    }
    Value *v = parts.count > n->in_count
                   ? build(n->graph, OP_CONCAT, n->attrs, parts.count, parts.items)
                   : NULL;
    return v && type_equal(&v->type, &n->out[0]->type) && replace_pattern(n->out[0], v, v);
}

static bool scale_layer_norm(Node *n) {
    Scaling s;
    return scaling_from(n, false, &s) && made_by(s.from, OP_LAYER_NORM) &&
           scaling_fold_into_producer(&s);
}

/* A replacement may compute on constants. */
static void fold_new_nodes(Graph *g, int first_new_id) {
    graph_because(g, "folded: constants decide its result");
    FOR_EACH_NODE (n, g) {
        if (n->id < first_new_id || !node_is_plain(n))
            continue;
        graph_build_before(g, n);
        Value *folded = build_folded(n->out[0]);
        if (folded != n->out[0])
            replace_value(n->out[0], folded);
    }
}

static bool apply_rules(Graph *g, const PassOptions *options, const RuleSet *own, int *changes) {
    int first_new_id = g->node_ids;
    for (int i = 0; i < options->rules.count; i++)
        if (!rules_apply(g, options->rules.items[i], changes))
            return false;
    if (!rules_apply(g, own, changes))
        return false;
    fold_new_nodes(g, first_new_id);
    return true;
}

static int apply_rewrites(Graph *g) {
    int changes = REWRITE(g, matmul_to_linear, recognise_attention, recognise_gated_activation,
                          recognise_hard_sigmoid, merge_scalar_factors, scale_layer_norm,
                          absorb_padding, global_pool_to_reduction, merge_concats);
    return changes + REWRITE(g, drop_whole_slice, sink_expand, merge_moves, moves_to_selection,
                             fold_selection, absorb_input_order, absorb_matmul_transpose);
}

bool pass_simplify(Graph *g, const PassOptions *options) {
    const RuleSet *own = rules_builtin(g->arena, "simplify", g->diag);
    if (!own)
        return false;
    for (int round = 0, changes = 1; changes && round < MAX_ROUNDS && !g->failed; round++) {
        changes = merge_equal_nodes(g);
        if (!apply_rules(g, options, own, &changes))
            return false;
        changes += apply_rewrites(g);
    }
    return !g->failed;
}
