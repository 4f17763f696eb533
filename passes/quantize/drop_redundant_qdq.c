#include "passes/pass.h"

bool pass_drop_redundant_qdq(Graph *g, const PassOptions *options) {
    (void)options;
    const RuleSet *rules = rules_builtin(g->arena, "qdq", g->diag);
    if (!rules || !rules_apply(g, rules, NULL))
        return false;
    graph_sweep(g);
    return true;
}
