/* Type inference: what is common to all operators, and the helpers that descriptors call. */
#include "ir/graph.h"

#include <inttypes.h>
#include <math.h>

bool infer_error(Infer *s, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(s->arena, format, args);
    va_end(args);
    const char *operands = "";
    for (int i = 0; i < s->in_count && i < 6; i++)
        if (s->node->in[i])
            operands = arena_printf(s->arena, "%s%s%s", operands, *operands ? ", " : " (given ",
                                    type_text(s->arena, &s->node->in[i]->type));
    return node_error(s->node, s->diag, "%s%s%s", text, operands, *operands ? ")" : "");
}

static bool add_check(Infer *s, CheckKind kind, Dim a, Dim b, const char *what) {
    if (!dim_is_valid(a) || !dim_is_valid(b))
        return infer_error(s, "%s overflows", what);
    LIST_PUSH(s->arena, &s->node->checks, (Check){kind, a, b, what});
    return true;
}

bool infer_equal(Infer *s, Dim a, Dim b, const char *what) {
    if (dim_equal(a, b))
        return true;
    Dim gap = dim_sub(s->arena, a, b);
    if (dim_low(gap) > 0 || dim_high(gap) < 0)
        return infer_error(s, "%s is %s, but must be %s", what, dim_text(s->arena, a),
                           dim_text(s->arena, b));
    return add_check(s, CHECK_EQUAL, a, b, what);
}

bool infer_at_least(Infer *s, Dim a, Dim least, const char *what) {
    Dim gap = dim_sub(s->arena, a, least);
    if (dim_high(gap) < 0)
        return infer_error(s, "%s is %s, but must be at least %s", what, dim_text(s->arena, a),
                           dim_text(s->arena, least));
    return dim_low(gap) >= 0 || add_check(s, CHECK_AT_LEAST, a, least, what);
}

static bool broadcast_extent(Infer *s, Dim *into, Dim d) {
    if (dim_is(d, 1) || dim_equal(*into, d))
        return true;
    if (dim_is(*into, 1)) {
        *into = d;
        return true;
    }
    if (dim_is_constant(d) && dim_is_constant(*into))
        return infer_error(s, "extents %" PRId64 " and %" PRId64 " do not broadcast", into->value,
                           d.value);
    Dim other = dim_is_constant(d) ? *into : d;
    *into = dim_is_constant(d) ? d : *into;
    return add_check(s, CHECK_EQUAL_OR_ONE, other, *into, "a broadcast extent");
}

bool infer_broadcast(Infer *s, Type *into, const Type *t) {
    int added = t->rank - into->rank;
    for (int i = t->rank - 1; added > 0 && i >= 0; i--)
        into->dim[i] = i >= added ? into->dim[i - added] : dim_of(1);
    into->rank += added > 0 ? added : 0;
    for (int i = 0; i < t->rank; i++)
        if (!broadcast_extent(s, &into->dim[into->rank - t->rank + i], t->dim[i]))
            return false;
    return true;
}

bool infer_elem(Infer *s, int operand, Elem elem) {
    return !s->in[operand] || s->in[operand]->elem == elem ||
           infer_error(s, "operand %d must be %s", operand, elem_names[elem]);
}

bool infer_rank(Infer *s, int operand, int rank) {
    return !s->in[operand] || s->in[operand]->rank == rank ||
           infer_error(s, "operand %d must have rank %d", operand, rank);
}

bool infer_axis(Infer *s, int64_t axis, int rank) {
    return (axis >= 0 && axis < rank) ||
           infer_error(s, "axis %" PRId64 " is out of range for rank %d", axis, rank);
}

static bool check_operands(Infer *s) {
    const Node *n = s->node;
    const OpDesc *desc = n->desc;
    if (n->in_count > desc->inputs && !(desc->flags & OP_VARIADIC))
        return infer_error(s, "takes at most %d operands", desc->inputs);
    if (n->op == OP_OPAQUE)
        return true;
    for (int i = 0; i < n->in_count; i++) {
        bool optional = i >= desc->inputs - desc->optional_inputs && i < desc->inputs;
        if (!n->in[i] && !optional)
            return infer_error(s, "operand %d is missing", i);
        if (n->in[i] && n->in[i]->type.rank == RANK_UNKNOWN && n->op != OP_OUTPUT)
            return infer_error(s, "the type of operand %d is unknown", i);
    }
    return true;
}

static bool check_scales(Infer *s, const Type *t) {
    const Quant *q = t->quant;
    bool weight = t->elem == ELEM_I8;
    if (!weight && t->elem != ELEM_U8)
        return infer_error(s, "only u8 and i8 can have scales");
    if (q->count != 1 && (t->rank < 1 || !dim_is(t->dim[weight ? 0 : t->rank - 1], q->count)))
        return infer_error(s, "%d scales do not fit %s", q->count, type_text(s->arena, t));
    for (int c = 0; c < q->count; c++)
        if (!isnormal(q->scale[c]) || q->scale[c] < 0 || (weight && q->zero_point[c]))
            return infer_error(s,
                               "scale %d is not positive and finite, or a weight's zero point "
                               "is not 0",
                               c);
    return true;
}

static bool check_result(Infer *s, const Type *t) {
    int64_t least[MAX_RANK];
    for (int i = 0; i < t->rank; i++) {
        if (!infer_at_least(s, t->dim[i], dim_of(0), "an extent of the result"))
            return false;
        least[i] = dim_is_constant(t->dim[i]) ? t->dim[i].value : 1;
    }
    if (!shape_is_sane(t->rank, least))
        return infer_error(s, "the result %s is too large", type_text(s->arena, t));
    return !t->quant || check_scales(s, t);
}

bool node_infer(Node *n) {
    Arena *arena = n->graph->arena;
    /* Most nodes are small, and the verifier infers all of them after every pass. */
    enum { FEW = 8 };
    Type few_types[FEW];
    const Type *few_in[FEW] = {0};
    bool few = n->in_count + n->out_count <= FEW;
    Type *types = few ? few_types : NEW_ARRAY(arena, Type, n->in_count + n->out_count);
    const Type **in = few ? few_in : NEW_ARRAY(arena, const Type *, n->in_count);
    for (int i = 0; i < n->in_count; i++)
        if (n->in[i]) {
            types[i] = type_real(n->in[i]->type);
            in[i] = &types[i];
        }
    Infer s = {n, arena, n->graph->diag, n->attrs, n->in_count, in, types + n->in_count};
    for (int i = 0; i < n->out_count; i++)
        s.out[i] = (Type){0};
    n->checks.count = 0;
    if (!check_operands(&s) || !n->desc->infer(&s))
        return false;
    if (n->quant && (!n->out_count || s.out[0].elem != ELEM_F32))
        return infer_error(&s, "only an f32 result can be quantized");
    if (n->quant) {
        s.out[0].elem = ELEM_U8;
        s.out[0].quant = n->quant;
    }
    for (int i = 0; i < n->out_count; i++) {
        if (!check_result(&s, &s.out[i]))
            return false;
        n->out[i]->type = s.out[i];
        n->out[i]->known_tensor = NULL;
        n->out[i]->known_dims = NULL;
        n->out[i]->known_to_vary = false;
    }
    return true;
}
