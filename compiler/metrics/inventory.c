#include "compiler/metrics/inventory.h"

#include "ir/ops/structure.h"

#include <string.h>

static void count_opaque(Arena *arena, const OpaqueAttrs *attrs, Inventory *inventory) {
    for (int i = 0; i < inventory->unsupported.count; i++)
        if (strcmp(inventory->unsupported.items[i].op, attrs->op) == 0) {
            inventory->unsupported.items[i].count++;
            return;
        }
    LIST_PUSH(arena, &inventory->unsupported, (Unsupported){attrs->op, attrs->reason, 1});
}

Inventory inventory_take(Arena *arena, const Graph *g) {
    Inventory inventory = {0};
    DimBindings batch = {0};
    for (int i = 0; i < g->inputs.count; i++) {
        const Type *t = &g->inputs.items[i]->out[0]->type;
        if (t->rank > 0 && dim_as_atom(t->dim[0]))
            LIST_PUSH(arena, &batch, (DimBinding){dim_as_atom(t->dim[0])->name, dim_of(1)});
    }
    inventory.batch_is_free = batch.count > 0;
    FOR_EACH_NODE (n, g) {
        const Tensor *t = n->out_count ? value_constant(n->out[0]) : NULL;
        if (t && t->rank && (t->elem == ELEM_F32 || t->quant))
            inventory.parameters += tensor_elements(t);
        if (n->desc->macs)
            inventory.macs = dim_add(arena, inventory.macs,
                                     dim_substitute(arena, n->desc->macs(arena, n), &batch));
        if (n->op == OP_OPAQUE && ((const OpaqueAttrs *)n->attrs)->reason)
            count_opaque(arena, n->attrs, &inventory);
    }
    return inventory;
}
