#include "ir/ops/movement.h"
#include "passes/rewrite/shared.h"

bool sink_expand(Node *n) {
    enum { MAX_OPERANDS = 3 };
    const Type *result = &n->out[0]->type;
    if (!(n->desc->flags & OP_ELEMENTWISE) || n->in_count > MAX_OPERANDS)
        return false;
    Value *in[MAX_OPERANDS];
    bool found = false;
    for (int i = 0; i < n->in_count; i++) {
        const Node *expand = made_by(n->in[i], OP_EXPAND);
        in[i] = expand ? expand->in[0] : n->in[i];
        found = found || expand;
        if (!broadcasts_plainly(&in[i]->type, result))
            return false;
    }
    if (!found)
        return false;
    Value *v = build_like(n, in);
    if (v && !type_same_shape(&v->type, result))
        v = BUILD(n->graph, OP_EXPAND, &(ShapeAttrs){type_shape(result)},
                  build_with_rank(n->graph, v, result->rank));
    return replace_value(n->out[0], v);
}
