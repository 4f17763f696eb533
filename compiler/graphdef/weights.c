/* The modes that change only constants. */
#include "compiler/graphdef/modes.h"
#include "compiler/graphdef/walk.h"

static const NodeDef *origin(const GraphDef *g, const NodeDef *node, int input) {
    const NodeDef *from = graphdef_producer(g, node, input);
    while (def_is(from, "Identity"))
        from = graphdef_producer(g, from, 0);
    return from;
}

/* Of a batch norm, whether it is one operator or spelled out as rsqrt(variance + epsilon). */
static const NodeDef *variance_of(const GraphDef *g, const NodeDef *node) {
    if (def_is(node, "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"))
        return origin(g, node, 4);
    if (def_is(node, "BatchNormWithGlobalNormalization"))
        return origin(g, node, 2);
    const NodeDef *sum = def_is(node, "Rsqrt") ? origin(g, node, 0) : NULL;
    return def_is(sum, "Add AddV2") ? origin(g, sum, 0) : NULL;
}

static void warn_of_variances(const GraphDef *g, FILE *stream) {
    Diag diag = {.stream = stream};
    for (int i = 0; i < g->nodes.count; i++) {
        const NodeDef *variance = variance_of(g, g->nodes.items[i]);
        if (def_is_float_const(variance)) {
            diag_warning(&diag,
                         "'%s' is a batch norm's variance, and rounding it can ruin the results; "
                         "fold the batch norms first, or check the output against float",
                         variance->name);
            return;
        }
    }
}

static bool rewrite_constants(GraphDef *g, const RewriteOptions *options, bool bucketed) {
    graphdef_prune(g, options->outputs);
    warn_of_variances(g, options->warnings);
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
