/* A descriptor for each row of qcc/functions.h and each activation, and cast. */
#include "ir/ops/elementwise.h"

#include "ir/ops/dim_functions.h"
#include "ir/ops/reference.h"

typedef struct {
    QccFunction function;
    unsigned traits;
} Row;

static const Row rows[OP_COUNT] = {[OP_CAST] = {QCC_FN_NONE},
#define ACTIVATION(ID, name, formula) [OP_##ID] = {QCC_FN_##ID, QCC_ON_F32},
#define FUNCTION(ID, name, operands, traits, ...) [OP_##ID] = {QCC_FN_##ID, traits},
                                   QCC_ACTIVATION_OPS(ACTIVATION) QCC_FUNCTIONS(FUNCTION)
#undef ACTIVATION
#undef FUNCTION
};

/* The first operand that has the type in which the function is computed. */
static int typed_operand(const Node *n) {
    return n->op == OP_SELECT;
}

static bool infer(Infer *s) {
    unsigned traits = rows[s->node->op].traits;
    int first = typed_operand(s->node);
    if (!infer_accepts(s, first, traits) || (first && !infer_elem(s, 0, ELEM_BOOL)))
        return false;
    s->out[0] = *s->in[first];
    for (int i = 0; i < s->in_count; i++)
        if ((i > first && !infer_elem(s, i, s->out[0].elem)) ||
            !infer_broadcast(s, &s->out[0], s->in[i]))
            return false;
    if (traits & QCC_GIVES_BOOL)
        s->out[0].elem = ELEM_BOOL;
    return true;
}

static void eval_real(Eval *e, const Place *p, UnaryAttrs a) {
    Tensor *y = &e->out[0];
    float x[3] = {0};
    for (int i = 0; i < e->in_count; i++)
        x[i] = (float)tensor_get(e->in[i], tensor_index(e->in[i], p->at, y->rank));
    float result = qcc_real_function(rows[e->node->op].function, x[0], x[1], x[2], a.alpha, a.beta);
    if (y->elem == ELEM_F32)
        tensor_floats(y)[p->index] = result;
    else
        tensor_set_int(y, p->index, qcc_to_whole(result, (QccType)y->elem));
}

static void eval_whole(Eval *e, const Place *p) {
    Tensor *y = &e->out[0];
    int64_t x[3] = {0, qcc_all_bits((QccType)y->elem)};
    for (int i = 0; i < e->in_count; i++)
        x[i] = tensor_get_int(e->in[i], tensor_index(e->in[i], p->at, y->rank));
    tensor_set_int(y, p->index, qcc_whole_function(rows[e->node->op].function, x[0], x[1], x[2]));
}

static const AttrDesc unary_schema[] = {
    ATTR(UnaryAttrs, alpha, ATTR_FLOAT), ATTR(UnaryAttrs, beta, ATTR_FLOAT), {0}};

static bool eval(Eval *e) {
    UnaryAttrs a =
        e->node->desc->attrs == unary_schema ? *(const UnaryAttrs *)e->attrs : (UnaryAttrs){0};
    bool real = e->in[typed_operand(e->node)]->elem == ELEM_F32;
    FOR_EACH_PLACE (p, &e->out[0])
        if (real)
            eval_real(e, &p, a);
        else
            eval_whole(e, &p);
    return true;
}

#define DESCRIPTOR(op, operands, traits)                                                           \
    const OpDesc op_##op = {                                                                       \
        .name = #op,                                                                               \
        .inputs = (operands),                                                                      \
        .outputs = 1,                                                                              \
        .flags = OP_ELEMENTWISE | OP_ANY_LAYOUT | ((traits)&QCC_COMMUTES ? OP_COMMUTATIVE : 0),    \
        .attrs = (operands) == 1 ? unary_schema : NULL,                                            \
        .attrs_size = (operands) == 1 ? sizeof(UnaryAttrs) : 0,                                    \
        .infer = infer,                                                                            \
        .eval = eval,                                                                              \
        .eval_dims = dim_function,                                                                 \
        .quant = (traits)&QCC_ABSORBS ? QUANT_ABSORBS : QUANT_FLOAT,                               \
    };
#define ACTIVATION(ID, name, formula) DESCRIPTOR(name, 1, QCC_ABSORBS)
#define FUNCTION(ID, name, operands, traits, ...) DESCRIPTOR(name, operands, traits)

QCC_ACTIVATION_OPS(ACTIVATION)
QCC_FUNCTIONS(FUNCTION)

static bool infer_cast(Infer *s) {
    s->out[0] = *s->in[0];
    s->out[0].elem = ((const CastAttrs *)s->attrs)->to;
    return true;
}

static const AttrDesc cast_schema[] = {ATTR(CastAttrs, to, ATTR_ENUM, .choices = elem_names), {0}};

const OpDesc op_cast = {
    .name = "cast",
    .inputs = 1,
    .outputs = 1,
    .flags = OP_ELEMENTWISE | OP_ANY_LAYOUT,
    OP_ATTRS(CastAttrs, cast_schema),
    .infer = infer_cast,
    .eval = eval,
    .eval_dims = dim_function,
};
