/* fuse-qdq: lets kernels read and write u8 themselves. No result changes by a bit, but for a
 * residual's product with its scale, which is no longer rounded before it is added. */
#include "ir/journal.h"
#include "passes/pass.h"
#include "passes/quantize/roles.h"

static void read_stored_form(Node *n, int operand) {
    Value *real = n->in[operand];
    node_set_input(n, operand, stored_form(real));
    node_erase_if_dead(real->def);
}

static bool can_write(const Node *n, const Quant *quant) {
    QuantClass class = n->desc->quant;
    if (class == QUANT_KEEPS_SCALE && !stored_form(n->in[0]))
        return n->desc->flags & OP_QUANTIZES && !n->in[0]->type.quant;
    if (class == QUANT_KEEPS_SCALE)
        return node_keeps_scales(n->graph->arena, n, stored_form(n->in[0])->type.quant, quant);
    return class != QUANT_FLOAT && class != QUANT_WEIGHTS && n->op != OP_DEQUANTIZE && !n->quant;
}

static bool fuse_into_producer(Node *quantize) {
    Value *v = quantize->in[0];
    Node *producer = v->def;
    if (v->index != 0 || !value_only_user(v) || !can_write(producer, quantize->quant))
        return true;
    if (producer->desc->quant == QUANT_KEEPS_SCALE && stored_form(producer->in[0]))
        read_stored_form(producer, 0);
    producer->quant = quantize->quant;
    value_replace_uses(quantize->out[0], v);
    node_erase(quantize);
    return node_infer(producer);
}

bool pass_fuse_qdq(Graph *g, const PassOptions *options) {
    (void)options;
    graph_because(g, "the kernels read and write 8 bits themselves");
    FOR_EACH_NODE (n, g) {
        for (int i = 0; i < n->in_count; i++)
            if (stored_form(n->in[i]) && use_absorbs(&n->in_uses[i]))
                read_stored_form(n, i);
        if (n->op == OP_QUANTIZE && !fuse_into_producer(n))
            return false;
    }
    return true;
}
