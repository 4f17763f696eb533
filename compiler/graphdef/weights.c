/* The modes that change only constants. */
#include "compiler/graphdef/modes.h"
#include "compiler/graphdef/walk.h"

static bool rewrite_constants(GraphDef *g, const RewriteOptions *options, bool bucketed) {
    graphdef_prune(g, options->outputs);
    NodeDefs old = g->nodes;
    g->nodes = (NodeDefs){0};
    for (int i = 0; i < old.count; i++) {
        NodeDef *node = old.items[i];
        if (!def_is_float_const(node))
            graphdef_append(g, node);
        else if (bucketed ? !graphdef_append_bucketed(g, node, options->bit_depth)
                          : !graphdef_append_encoded(g, node, TF_MIN_COMBINED))
            return false;
    }
    return true;
}

bool rewrite_weights(GraphDef *g, const RewriteOptions *options) {
    return rewrite_constants(g, options, false);
}

bool rewrite_weights_rounded(GraphDef *g, const RewriteOptions *options) {
    if (options->bit_depth < 0)
        return diag_file_error(g->diag, NULL, "--bitdepth must not be negative");
    return rewrite_constants(g, options, true);
}
