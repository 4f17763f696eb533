#include "ir/journal.h"
#include "passes/pass.h"

bool pass_prune(Graph *g, const PassOptions *options) {
    (void)options;
    graph_because(g, "no output needs it");
    graph_sweep(g);
    return true;
}
