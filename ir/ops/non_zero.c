#include "ir/ops/movement.h"
#include "ir/ops/reference.h"

static bool infer(Infer *s) {
    const char *name = ((const NonZeroAttrs *)s->attrs)->count;
    if (!name || s->in[0]->rank < 1)
        return infer_error(s, "needs a name for its count, and an operand that is no scalar");
    Dim count = dim_count(s->arena, name, type_elements(s->arena, s->in[0]));
    return infer_shape(s, ELEM_I64, DIMS(count, dim_of(s->in[0]->rank)));
}

static bool eval(Eval *e) {
    const Tensor *x = e->in[0];
    FOR_EACH_PLACE (p, x) {
        if (tensor_get(x, p.index) == 0)
            continue;
        for (int i = 0; i < x->rank; i++)
            tensor_set_int(&e->out[0], e->count * x->rank + i, p.at[i]);
        e->count++;
    }
    return true;
}

static const AttrDesc schema[] = {ATTR(NonZeroAttrs, count, ATTR_STRING), {0}};

const OpDesc op_non_zero = {
    .name = "non_zero",
    .inputs = 1,
    .outputs = 1,
    OP_ATTRS(NonZeroAttrs, schema),
    .infer = infer,
    .eval = eval,
};
