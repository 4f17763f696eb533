/* What can be known of a value before a run: its data, or its elements as dimensions. */
#include "ir/eval.h"
#include "ir/ops/resize.h"
#include "ir/ops/structure.h"

#include <math.h>

enum {
    MAX_DIMS = 64,           /* elements of a tensor that counts as shape arithmetic */
    FREE_ELEMENTS = 1 << 22, /* a folded result may always be this large */
    MAX_GROWTH = 16,         /* and otherwise this many times its operands */
};

static bool is_settled(const Value *v) {
    return v->known_tensor || v->known_dims || v->known_to_vary;
}

static int64_t elements(const Value *v) {
    Tensor t = tensor_of_type(&v->type);
    return tensor_elements(&t);
}

/* The elements it would have without its empty axes, which a loop may still step through. */
static int64_t span(const Value *v) {
    int64_t product = 1;
    for (int i = 0; i < v->type.rank; i++)
        product *= v->type.dim[i].value ? v->type.dim[i].value : 1;
    return product;
}

static bool is_small(const Value *v) {
    return type_is_static(&v->type) && !v->type.quant && span(v) <= MAX_DIMS;
}

static bool attrs_are_constant(const Node *n) {
    for (const AttrDesc *a = n->desc->attrs; a && a->name; a++) {
        Dims dims = attr_dims(a, n->attrs);
        for (int i = 0; i < dims.count; i++)
            if (!dim_is_constant(dims.items[i]))
                return false;
    }
    return true;
}

static bool is_windowed(const Node *n) {
    return n->desc->flags & OP_WINDOWED ||
           (n->op == OP_RESIZE && ((const ResizeAttrs *)n->attrs)->antialias);
}

/* At least the steps that evaluating takes, beyond writing the results. */
static double work(const Node *n, int64_t read, int64_t written) {
    if (is_windowed(n))
        return (double)read * (double)written;
    if (n->desc->macs)
        return (double)read + (double)dim_high(n->desc->macs(n->graph->arena, n));
    bool picks = n->desc->flags & OP_MOVES_DATA && !n->in[0]->type.quant;
    return picks ? 0 : (double)read;
}

/* A step counts as a byte, so that one allowance bounds both time and memory. */
static bool is_affordable(const Node *n) {
    int64_t read = 0, written = 0, bytes = 0;
    for (int i = 0; i < n->in_count; i++) {
        const Tensor *t = n->in[i] ? n->in[i]->known_tensor : NULL;
        read += t ? tensor_elements(t) : 0;
        bytes += t && t->quant ? tensor_elements(t) * (int64_t)sizeof(float) : 0;
    }
    for (int i = 0; i < n->out_count; i++) {
        if (!type_is_static(&n->out[i]->type))
            return false;
        written += elements(n->out[i]);
        bytes += span(n->out[i]) * (int64_t)elem_size(type_real(n->out[i]->type).elem);
    }
    return (written <= FREE_ELEMENTS || written <= MAX_GROWTH * read) &&
           graph_afford(n->graph, bytes + (int64_t)fmin(work(n, read, written), 0x1p60));
}

/* A failure, such as an index out of range, is left for the run to report. */
static Tensor *try_eval(const Node *n, const Tensor *const *in) {
    Arena *arena = n->graph->arena;
    Tensor *out = NEW_ARRAY(arena, Tensor, n->out_count);
    Diag quiet = {0};
    return attrs_are_constant(n) && node_eval(arena, n, in, &(DimBindings){0}, out, &quiet) ? out
                                                                                            : NULL;
}

static bool settle_tensors(Node *n) {
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i] && !n->in[i]->known_tensor)
            return false;
    if (n->op == OP_INPUT || (n->op != OP_CONST && !is_affordable(n)))
        return false;
    const Tensor **in = NEW_ARRAY(n->graph->arena, const Tensor *, n->in_count);
    for (int i = 0; i < n->in_count; i++)
        in[i] = n->in[i] ? n->in[i]->known_tensor : NULL;
    const Tensor *out = try_eval(n, in);
    for (int i = 0; out && i < n->out_count; i++)
        n->out[i]->known_tensor = &out[i];
    return out;
}

static const Dim *dims_of(Value *v) {
    if (v->known_dims || !v->known_tensor || !is_small(v))
        return v->known_dims;
    const Tensor *t = v->known_tensor;
    Dim *dims = NEW_ARRAY(v->def->graph->arena, Dim, tensor_elements(t));
    for (int64_t i = 0; i < tensor_elements(t); i++) {
        double x = tensor_get(t, i);
        if (t->elem == ELEM_F32 && (x != floor(x) || fabs(x) > 0x1p24))
            return NULL;
        dims[i] = dim_of(t->elem == ELEM_F32 ? (int64_t)x : tensor_get_int(t, i));
    }
    return v->known_dims = dims;
}

/* The element of `operand` that broadcasts to element i of `result`. */
static int64_t broadcast_index(const Type *operand, const Type *result, int64_t i) {
    int64_t index = 0, stride = 1;
    for (int back = 1; back <= operand->rank; back++) {
        int64_t extent = operand->dim[operand->rank - back].value;
        int64_t whole = result->dim[result->rank - back].value;
        index += (extent == 1 ? 0 : i % whole) * stride;
        stride *= extent;
        i /= whole;
    }
    return index;
}

static const Dim *elementwise_dims(Node *n) {
    enum { MAX_OPERANDS = 3 };
    Arena *arena = n->graph->arena;
    Value *v = n->out[0];
    Dim *out = NEW_ARRAY(arena, Dim, elements(v)), in[MAX_OPERANDS];
    for (int64_t i = 0; i < elements(v); i++) {
        for (int k = 0; k < n->in_count; k++) {
            if (k == MAX_OPERANDS || !dims_of(n->in[k]))
                return NULL;
            in[k] = n->in[k]->known_dims[broadcast_index(&n->in[k]->type, &v->type, i)];
        }
        if (!n->desc->eval_dims(arena, n, in, &out[i]) || !dim_is_valid(out[i]))
            return NULL;
    }
    return out;
}

/* Runs the operator on numbered tickets in place of the elements, and redeems them. */
static const Dim *moved_dims(Node *n) {
    Arena *arena = n->graph->arena;
    LIST(Dim) tickets = {0};
    const Tensor **in = NEW_ARRAY(arena, const Tensor *, n->in_count);
    for (int k = 0; k < n->in_count; k++) {
        Value *v = n->in[k];
        bool moved = k == 0 || n->desc->flags & OP_VARIADIC;
        if (!v || (moved ? !dims_of(v) || elem_size(v->type.elem) < 4 : !v->known_tensor))
            return NULL;
        Tensor t = tensor_of_type(&v->type);
        t = tensor_create(arena, t.elem, t.rank, t.shape);
        for (int64_t i = 0; moved && i < elements(v); i++) {
            tensor_set_int(&t, i, tickets.count);
            LIST_PUSH(arena, &tickets, v->known_dims[i]);
        }
        in[k] = moved ? arena_copy(arena, &t, sizeof t) : v->known_tensor;
    }
    const Tensor *result = tickets.count ? try_eval(n, in) : NULL;
    Dim *out = result ? NEW_ARRAY(arena, Dim, tensor_elements(result)) : NULL;
    for (int64_t i = 0; out && i < tensor_elements(result); i++)
        out[i] = tickets.items[(int)tensor_get(result, i)];
    return out;
}

static bool operands_are_known(const Node *n) {
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i] && (n->in[i]->known_to_vary || !type_is_static(&n->in[i]->type)))
            return false;
    return true;
}

static void settle_dims(Node *n) {
    Value *v = n->out[0];
    if (n->op == OP_DIMS)
        v->known_dims = ((const DimsAttrs *)n->attrs)->values.items;
    else if (n->out_count != 1 || !is_small(v) || !operands_are_known(n))
        return;
    else if (n->desc->eval_dims && n->desc->flags & OP_ELEMENTWISE)
        v->known_dims = elementwise_dims(n);
    else if (n->desc->flags & OP_MOVES_DATA)
        v->known_dims = moved_dims(n);
    for (int64_t i = 0; i < elements(v); i++)
        if (!v->known_dims || !dim_is_constant(v->known_dims[i]))
            return;
    Tensor t = tensor_of_type(&v->type);
    t = tensor_create(n->graph->arena, t.elem, t.rank, t.shape);
    for (int64_t i = 0; i < elements(v); i++)
        tensor_set_int(&t, i, v->known_dims[i].value);
    v->known_tensor = arena_copy(n->graph->arena, &t, sizeof t);
}

/* The first operand that is still open, or NULL if there is none or one is known to vary. */
static Value *open_operand(const Node *n) {
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i] && n->in[i]->known_to_vary)
            return NULL;
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i] && !is_settled(n->in[i]))
            return n->in[i];
    return NULL;
}

/* Depth first with its own stack, since a chain can be deeper than the machine's. */
static void settle(Value *v) {
    Arena *arena = v->def->graph->arena;
    Values pending = {0};
    while (v && !is_settled(v)) {
        Node *n = v->def;
        Value *operand = open_operand(n);
        if (operand) {
            LIST_PUSH(arena, &pending, v);
            v = operand;
            continue;
        }
        if (!settle_tensors(n))
            settle_dims(n);
        for (int i = 0; i < n->out_count; i++)
            n->out[i]->known_to_vary = !n->out[i]->known_tensor && !n->out[i]->known_dims;
        v = pending.count ? pending.items[--pending.count] : NULL;
    }
}

const Tensor *value_known_tensor(Value *v) {
    settle(v);
    return v->known_tensor;
}

const Dim *value_known_dims(Value *v) {
    settle(v);
    return dims_of(v);
}
