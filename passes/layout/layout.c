/* layout: importers wrap each channels-last operator in transposes. This pass moves the nodes
 * between them to the same layout, so that they meet and cancel. */
#include "ir/ops/movement.h"
#include "passes/layout/regions.h"
#include "passes/pass.h"
#include "passes/rewrite/shared.h"

/* Each round can free the regions next to those it changed; real models settle in two. */
enum { MAX_ROUNDS = 4 };

/* Unlike merge_moves it keeps a transpose of extents of 1, which still tells of a layout. */
static bool merge_transposes(Node *n) {
    return n->op == OP_TRANSPOSE && made_by(n->in[0], OP_TRANSPOSE) &&
           replace_value(n->out[0], build_transpose(n->graph, n->in[0],
                                                    ((const TransposeAttrs *)n->attrs)->perm));
}

bool pass_layout(Graph *g, const PassOptions *options) {
    (void)options;
    REWRITE(g, merge_transposes, moves_to_selection, hoist_above_moves);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        merge_equal_nodes(g);
        if (!transpose_regions(g))
            break;
        REWRITE(g, merge_transposes);
    }
    for (int round = 0; round < MAX_ROUNDS; round++)
        if (!REWRITE(g, merge_moves, moves_to_selection, hoist_above_moves, fold_selection))
            break;
    REWRITE(g, absorb_input_order);
    merge_equal_nodes(g);
    return !g->failed;
}
