#include "ir/graph.h"

#include <string.h>

#define OP(ID, name) extern const OpDesc op_##name;
#include "ir/ops.def"
#undef OP

static const OpDesc *const descriptors[] = {
#define OP(ID, name) &op_##name,
#include "ir/ops.def"
#undef OP
};

const OpDesc *op_desc(Opcode op) {
    return descriptors[op];
}

Opcode op_find(const char *name) {
    Opcode op = 0;
    while (op < OP_COUNT && strcmp(descriptors[op]->name, name) != 0)
        op++;
    return op;
}

bool op_same_channels(const Node *n, int *source) {
    const Type *from = &n->in[0]->type, *to = &n->out[0]->type;
    if (from->rank < 1 || to->rank < 1)
        return false;
    Dim channels = to->dim[to->rank - 1];
    if (!dim_is_constant(channels) || !dim_equal(channels, from->dim[from->rank - 1]))
        return false;
    for (int c = 0; c < channels.value; c++)
        source[c] = c;
    return true;
}
