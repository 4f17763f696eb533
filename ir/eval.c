#include "ir/eval.h"

#include <inttypes.h>

static bool check_holds(Arena *arena, const Node *n, Check check, const DimBindings *bindings,
                        Diag *diag) {
    Dim a = dim_substitute(arena, check.a, bindings), b = dim_substitute(arena, check.b, bindings);
    if (!dim_is_constant(a) || !dim_is_constant(b))
        return true; /* about the node's own count */
    bool holds = check.kind == CHECK_AT_LEAST
                     ? a.value >= b.value
                     : a.value == b.value || (check.kind == CHECK_EQUAL_OR_ONE && a.value == 1);
    return holds || node_error(n, diag, "%s is %" PRId64 ", but must be %s%" PRId64, check.what,
                               a.value, check.kind == CHECK_AT_LEAST ? "at least " : "", b.value);
}

/* A count that is still unbound is the node's own: binds it to its bound, as the last binding. */
static bool bind_own_count(Arena *arena, const Node *n, DimBindings *bindings) {
    for (int i = 0; i < n->out_count; i++)
        for (int axis = 0; axis < n->out[i]->type.rank; axis++) {
            const DimAtom *count =
                dim_find_count(dim_substitute(arena, n->out[i]->type.dim[axis], bindings));
            if (count) {
                LIST_PUSH(arena, bindings, (DimBinding){count->name, count->a});
                return true;
            }
        }
    return false;
}

static bool shape_results(Arena *arena, const Node *n, const DimBindings *bindings, Tensor *out,
                          Diag *diag) {
    for (int i = 0; i < n->out_count; i++) {
        Type t = type_real(n->out[i]->type);
        out[i].elem = t.elem;
        out[i].rank = t.rank;
        for (int axis = 0; axis < t.rank; axis++) {
            Dim extent = dim_substitute(arena, t.dim[axis], bindings);
            out[i].shape[axis] = dim_is_constant(extent) ? extent.value : -1;
        }
        if (!shape_is_sane(t.rank, out[i].shape))
            return node_error(n, diag, "cannot make a result of type %s", type_text(arena, &t));
    }
    return true;
}

static const Tensor *const *real_operands(Arena *arena, const Node *n, const Tensor *const *in) {
    if (n->desc->quant == QUANT_INTEGER || n->desc->quant == QUANT_WEIGHTS)
        return in;
    const Tensor **real = NEW_ARRAY(arena, const Tensor *, n->in_count);
    Tensor *tensors = NEW_ARRAY(arena, Tensor, n->in_count);
    for (int i = 0; i < n->in_count; i++)
        if (in[i]) {
            tensors[i] = tensor_dequantize(arena, in[i]);
            real[i] = &tensors[i];
        }
    return real;
}

bool node_eval(Arena *arena, const Node *n, const Tensor *const *in, DimBindings *bindings,
               Tensor *out, Diag *diag) {
    if (n->op == OP_CONST) {
        out[0] = *value_constant(n->out[0]);
        return true;
    }
    if (!n->desc->eval)
        return node_error(n, diag, "cannot be evaluated");
    for (int i = 0; i < n->checks.count; i++)
        if (!check_holds(arena, n, n->checks.items[i], bindings, diag))
            return false;
    bool counts = bind_own_count(arena, n, bindings);
    if (!shape_results(arena, n, bindings, out, diag))
        return false;
    for (int i = 0; i < n->out_count; i++)
        out[i] = tensor_create(arena, out[i].elem, out[i].rank, out[i].shape);
    const void *attrs = attrs_copy(arena, n->desc->attrs, n->desc->attrs_size, n->attrs, bindings);
    Eval e = {n, arena, diag, attrs, n->in_count, real_operands(arena, n, in), out, 0};
    if (!n->desc->eval(&e))
        return false;
    if (counts) {
        bindings->items[bindings->count - 1].value = dim_of(e.count);
        shape_results(arena, n, bindings, out, diag);
    }
    if (n->quant)
        out[0] = tensor_quantize(arena, &out[0], n->quant);
    return true;
}

static bool bind_input(Arena *arena, const Node *n, const Tensor *t, DimBindings *bindings,
                       Diag *diag) {
    Type want = n->out[0]->type, given = tensor_type(t);
    for (int i = 0; want.rank == given.rank && i < want.rank; i++) {
        const DimAtom *symbol = dim_as_atom(dim_substitute(arena, want.dim[i], bindings));
        if (symbol)
            LIST_PUSH(arena, bindings, (DimBinding){symbol->name, given.dim[i]});
        want.dim[i] = dim_substitute(arena, want.dim[i], bindings);
    }
    return type_equal(&want, &given) ||
           node_error(n, diag, "takes %s, but was given %s", type_text(arena, &want),
                      type_text(arena, &given));
}

bool graph_eval(Arena *arena, const Graph *g, const Tensor *in, Tensor *out, Diag *diag) {
    const Tensor **values = NEW_ARRAY(arena, const Tensor *, g->value_ids);
    DimBindings bindings = {0};
    for (int i = 0; i < g->inputs.count; i++) {
        values[g->inputs.items[i]->out[0]->id] = &in[i];
        if (!bind_input(arena, g->inputs.items[i], &in[i], &bindings, diag))
            return false;
    }
    FOR_EACH_NODE (n, g) {
        if (n->op == OP_INPUT || n->op == OP_OUTPUT)
            continue;
        const Tensor **operands = NEW_ARRAY(arena, const Tensor *, n->in_count);
        for (int i = 0; i < n->in_count; i++)
            operands[i] = n->in[i] ? values[n->in[i]->id] : NULL;
        Tensor *results = NEW_ARRAY(arena, Tensor, n->out_count);
        if (!node_eval(arena, n, operands, &bindings, results, diag))
            return false;
        for (int i = 0; i < n->out_count; i++)
            values[n->out[i]->id] = &results[i];
    }
    for (int i = 0; i < g->outputs.count; i++)
        out[i] = *values[g->outputs.items[i]->in[0]->id];
    return true;
}
