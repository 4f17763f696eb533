/* fold-batch-norm: batch norm with stored statistics, and any scaling or shift by constants, goes
 * into the weight and the bias of a neighbouring layer. */
#include "ir/ops/reduction.h"
#include "passes/pass.h"
#include "passes/rewrite/scaling.h"
#include "passes/rewrite/shared.h"

static void choose_statistics(Graph *g, bool use_global_stats) {
    const Node *example = NULL;
    int left = 0;
    FOR_EACH_NODE (n, g) {
        BatchNormAttrs *a = n->op == OP_BATCH_NORM ? n->attrs : NULL;
        bool has_stored = a && n->in[3] && n->in[4];
        if (has_stored && use_global_stats)
            a->batch_statistics = false;
        if (has_stored && a->batch_statistics && left++ == 0)
            example = n;
    }
    if (!left)
        return;
    diag_warning(
        g->diag, "%s%s is in training mode, so it stays and computes statistics from each batch",
        node_label(example), left > 1 ? arena_printf(g->arena, ", like %d more,", left - 1) : "");
    diag_note(g->diag, "--use-global-stats would fold it with the stored mean and variance");
}

static bool fold_backward(Node *n) {
    Scaling s;
    return scaling_from(n, true, &s) && scaling_fold_into_producer(&s);
}

static bool fold_forward(Node *n) {
    Scaling s;
    if (!scaling_from(n, true, &s))
        return false;
    /* A scalar may be the last piece of an activation that simplify has yet to recognise. */
    bool may_end_activation = scaling_is_uniform(&s) && s.from->def->desc->flags & OP_ELEMENTWISE;
    return !may_end_activation && scaling_fold_into_user(&s);
}

static bool spell_out(Node *n) {
    Graph *g = n->graph;
    Scaling s;
    if (n->op != OP_BATCH_NORM || !scaling_from(n, true, &s))
        return false;
    node_keep_remarks(n);
    graph_because(g, "written as mul and add, since no layer takes it");
    Value *v = BUILD(g, OP_MUL, NULL, s.from, build_floats(g, s.scale, s.channels));
    v = BUILD(g, OP_ADD, NULL, v, build_floats(g, s.shift, s.channels));
    return replace_pattern(s.to, v, v);
}

bool pass_fold_batch_norm(Graph *g, const PassOptions *options) {
    choose_statistics(g, options->use_global_stats);
    REWRITE(g, hoist_above_moves);
    REWRITE(g, fold_backward);
    REWRITE(g, fold_forward, spell_out);
    return !g->failed;
}
