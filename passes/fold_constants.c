/* fold-constants: computes what constants decide, and what shapes decide becomes a dims node. */
#include "ir/eval.h"
#include "passes/pass.h"
#include "passes/rewrite/shared.h"

/* Evaluating it would copy a weight for nothing. */
static bool reshape_constant(Node *n) {
    const Tensor *t = n->op == OP_RESHAPE ? value_constant(n->in[0]) : NULL;
    if (!t || !type_is_static(&n->out[0]->type))
        return false;
    Tensor reshaped = tensor_of_type(&n->out[0]->type);
    reshaped.data = t->data;
    return replace_value(n->out[0], build_const(n->graph, reshaped));
}

/* NULL if the value depends on the inputs' data. */
static Value *build_known(Value *v) {
    Graph *g = v->def->graph;
    const Tensor *t = value_known_tensor(v);
    if (t)
        return build_const(g, *t);
    const Dim *dims = v->def->op == OP_DIMS ? NULL : value_known_dims(v);
    if (!dims)
        return NULL;
    Tensor shaped = tensor_of_type(&v->type);
    return build_dims(g, shaped.elem, (Ints){shaped.rank, shaped.shape},
                      (Dims){(int)tensor_elements(&shaped), dims});
}

static bool fold(Node *n) {
    bool folded = false;
    for (int i = 0; n->op != OP_CONST && i < n->out_count; i++) {
        Value *known = n->out[i]->uses ? build_known(n->out[i]) : NULL;
        if (!known)
            continue;
        graph_because(n->graph, value_constant(known)
                                    ? "folded: constants decide its result"
                                    : "folded: the inputs' shapes decide its result");
        folded = replace_value(n->out[i], known);
    }
    return folded;
}

bool pass_fold_constants(Graph *g, const PassOptions *options) {
    (void)options;
    REWRITE(g, sink_expand);
    REWRITE(g, reshape_constant, fold);
    return !g->failed;
}
