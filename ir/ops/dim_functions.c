#include "ir/ops/dim_functions.h"

#include "ir/graph.h"

typedef struct {
    Arena *arena;
    Elem elem; /* of the result */
    Dim x, y, z;
} Operands;

/* Each returns an invalid dimension if none can express the result. */
typedef Dim DimFunction(Operands o);

static Dim inexpressible(Arena *arena) {
    return dim_div(arena, dim_of(1), dim_of(0));
}

static Dim negated(Arena *arena, Dim x) {
    return dim_sub(arena, dim_of(0), x);
}

static Dim same(Operands o) {
    return o.x;
}

static Dim add(Operands o) {
    return dim_add(o.arena, o.x, o.y);
}

static Dim subtract(Operands o) {
    return dim_sub(o.arena, o.x, o.y);
}

static Dim multiply(Operands o) {
    return dim_mul(o.arena, o.x, o.y);
}

static Dim minimum(Operands o) {
    return dim_min(o.arena, o.x, o.y);
}

static Dim maximum(Operands o) {
    return dim_max(o.arena, o.x, o.y);
}

static Dim negate(Operands o) {
    return negated(o.arena, o.x);
}

static Dim absolute(Operands o) {
    return dim_max(o.arena, o.x, negate(o));
}

static Dim toward_zero(Arena *arena, Dim x, Dim y) {
    if (dim_low(y) < 0)
        return dim_high(y) < 0 && dim_low(negated(arena, y)) > 0
                   ? negated(arena, toward_zero(arena, x, negated(arena, y)))
                   : inexpressible(arena);
    Dim above = dim_max(arena, x, dim_of(0)), below = dim_max(arena, negated(arena, x), dim_of(0));
    return dim_sub(arena, dim_div(arena, above, y), dim_div(arena, below, y));
}

static Dim divide(Operands o) {
    Dim quotient = dim_div(o.arena, o.x, o.y);
    if (dim_equal(dim_mul(o.arena, quotient, o.y), o.x))
        return quotient;
    return o.elem == ELEM_F32 ? inexpressible(o.arena) : toward_zero(o.arena, o.x, o.y);
}

static Dim modulo(Operands o) {
    return dim_mod(o.arena, o.x, o.y);
}

static Dim rest(Operands o) {
    return dim_sub(o.arena, o.x, dim_mul(o.arena, toward_zero(o.arena, o.x, o.y), o.y));
}

static Dim less(Operands o) {
    if (dim_high(o.x) < dim_low(o.y) || dim_low(o.x) >= dim_high(o.y))
        return dim_of(dim_high(o.x) < dim_low(o.y));
    return dim_min(o.arena, dim_max(o.arena, dim_sub(o.arena, o.y, o.x), dim_of(0)), dim_of(1));
}

static Dim greater(Operands o) {
    return less((Operands){o.arena, o.elem, o.y, o.x});
}

static Dim less_equal(Operands o) {
    return dim_sub(o.arena, dim_of(1), greater(o));
}

static Dim differ(Operands o) {
    return dim_add(o.arena, less(o), greater(o));
}

static Dim equal(Operands o) {
    return dim_sub(o.arena, dim_of(1), differ(o));
}

static Dim choose(Operands o) {
    if (dim_is_constant(o.x))
        return o.x.value ? o.y : o.z;
    return dim_add(o.arena, o.z, dim_mul(o.arena, o.x, dim_sub(o.arena, o.y, o.z)));
}

static Dim cast(Operands o) {
    return o.elem == ELEM_BOOL ? differ(o) : o.x;
}

static DimFunction *const functions[OP_COUNT] = {
    [OP_ADD] = add,       [OP_SUB] = subtract, [OP_MUL] = multiply, [OP_DIV] = divide,
    [OP_MOD] = modulo,    [OP_REM] = rest,     [OP_MIN] = minimum,  [OP_MAX] = maximum,
    [OP_NEG] = negate,    [OP_ABS] = absolute, [OP_FLOOR] = same,   [OP_CEIL] = same,
    [OP_ROUND] = same,    [OP_EQUAL] = equal,  [OP_LESS] = less,    [OP_LESS_EQUAL] = less_equal,
    [OP_SELECT] = choose, [OP_CAST] = cast,
};

/* On integers these work on bits, which dimensions cannot. A missing y is 0. */
static DimFunction *const logic[OP_COUNT] = {
    [OP_NOT] = equal, [OP_AND] = minimum, [OP_OR] = maximum, [OP_XOR] = differ};

/* A symbolic result is taken to fit: it measures a tensor. */
static bool fits(Dim d, Elem elem) {
    int64_t limit = elem == ELEM_F32 ? 1 << 24 : INT32_MAX;
    if (elem == ELEM_U8 || elem == ELEM_I8)
        return false;
    return elem == ELEM_I64 || (d.value >= -limit - (elem == ELEM_I32) && d.value <= limit);
}

bool dim_function(Arena *arena, const Node *n, const Dim *in, Dim *out) {
    Operands o = {arena, n->out[0]->type.elem, in[0], n->in_count > 1 ? in[1] : dim_of(0),
                  n->in_count > 2 ? in[2] : dim_of(0)};
    DimFunction *f = o.elem == ELEM_BOOL && logic[n->op] ? logic[n->op] : functions[n->op];
    if (!f)
        return false;
    *out = f(o);
    return dim_is_valid(*out) && fits(*out, o.elem);
}
