/* Paddle's element-wise operators of several operands. */
#include "compiler/import/paddle/paddle.h"

#include <float.h>
#include <math.h>

typedef struct {
    Value *x, *y;
} Pair;

/* Old files have surplus extents of 1 at the end. */
static Value *lined_up(Importer *im, Value *v, int64_t axis, int rank) {
    while (v->type.rank && axis + v->type.rank > rank && dim_is(v->type.dim[v->type.rank - 1], 1))
        v = lower_squeeze(im, v, INTS(-1));
    return lower_align(im, v, axis, rank);
}

static Elem common_elem(Elem a, Elem b) {
    return a == ELEM_F32 || b == ELEM_F32 ? ELEM_F32 : elem_size(a) >= elem_size(b) ? a : b;
}

/* The operand of lower rank starts at `axis` of the other. */
static Pair operands(Importer *im) {
    Value *x = paddle_x(im), *y = import_slot(im, "Y");
    int axis = (int)import_int(im, "axis", -1);
    Elem elem = common_elem(x->type.elem, y->type.elem);
    if (axis >= 0 && axis <= MAX_RANK && y->type.rank < x->type.rank)
        y = lined_up(im, y, axis, x->type.rank);
    else if (axis >= 0 && axis <= MAX_RANK && x->type.rank < y->type.rank)
        x = lined_up(im, x, axis, y->type.rank);
    else if (axis != -1 && x->type.rank != y->type.rank)
        import_refuse(im, "axis %d is not supported", axis);
    return (Pair){lower_cast(im, x, elem), lower_cast(im, y, elem)};
}

static void binary(Importer *im) {
    Pair p = operands(im);
    paddle_result(im, lower_binary(im, im->argument, p.x, p.y));
}

static void mirrored(Importer *im) {
    Pair p = operands(im);
    paddle_result(im, lower_binary(im, im->argument, p.y, p.x));
}

static void not_equal(Importer *im) {
    Pair p = operands(im);
    paddle_result(im, lower_unary(im, OP_NOT, lower_binary(im, OP_EQUAL, p.x, p.y)));
}

static void floor_divide(Importer *im) {
    Pair p = operands(im);
    Value *multiple = lower_binary(im, OP_SUB, p.x, lower_binary(im, OP_MOD, p.x, p.y));
    Value *y = lower_binary(im, OP_DIV, multiple, p.y);
    paddle_result(im, y->type.elem == ELEM_F32 ? lower_unary(im, OP_ROUND, y) : y);
}

static Value *truth(Importer *im, const char *slot) {
    return lower_cast(im, import_slot(im, slot), ELEM_BOOL);
}

static void logical(Importer *im) {
    paddle_result(im, lower_binary(im, im->argument, truth(im, "X"), truth(im, "Y")));
}

static void logical_not(Importer *im) {
    paddle_result(im, lower_unary(im, OP_NOT, truth(im, "X")));
}

static void add_all(Importer *im) {
    paddle_result(im, lower_chain(im, OP_ADD, import_slot_list(im, "X")));
}

static bool is_scalar(const Value *v, double number) {
    return value_constant(v) && tensor_get(value_constant(v), 0) == number;
}

static Value *unless_idle(Importer *im, Opcode op, Value *x, Value *scalar) {
    return is_scalar(scalar, op == OP_MUL) ? x : lower_binary(im, op, x, scalar);
}

/* As in Paddle, both numbers are first converted to the operand's type. */
static void scale(Importer *im) {
    Value *y = paddle_x(im);
    Value *factor = paddle_scalar(im, "ScaleTensor scale", y->type.elem, 1);
    Value *bias = paddle_scalar(im, "BiasTensor bias", y->type.elem, 0);
    bool bias_last = import_int(im, "bias_after_scale", 1);
    y = bias_last ? y : unless_idle(im, OP_ADD, y, bias);
    y = unless_idle(im, OP_MUL, y, factor);
    paddle_result(im, bias_last ? unless_idle(im, OP_ADD, y, bias) : y);
}

static void power(Importer *im) {
    Value *x = paddle_x(im);
    paddle_result(
        im, lower_binary(im, OP_POW, x, paddle_scalar(im, "FactorTensor factor", x->type.elem, 1)));
}

static void clip(Importer *im) {
    Value *x = paddle_x(im);
    double most = x->type.elem == ELEM_F32 ? FLT_MAX : INT32_MAX;
    paddle_result(im, lower_clip(im, x, paddle_scalar(im, "Min min", x->type.elem, -most),
                                 paddle_scalar(im, "Max max", x->type.elem, most)));
}

static void cast(Importer *im) {
    StoredType type = STORED_F32;
    if (!paddle_stored_type(import_required_int(im, "out_dtype"), &type))
        import_refuse(im, "its element type is not supported");
    paddle_result(im, lower_cast_like_stored(im, paddle_x(im), type));
}

static void where(Importer *im) {
    paddle_result(im, lower_select(im, truth(im, "Condition"), paddle_x(im), import_slot(im, "Y")));
}

static void masked_fill(Importer *im) {
    Value *x = import_slot(im, "x"),
          *value = lower_cast(im, import_slot(im, "value"), x->type.elem);
    if (dim_is(type_elements(im->arena, &value->type), 1))
        value = lower_reshape(im, value, (Dims){0});
    paddle_result(im, lower_select(im, truth(im, "mask"), value, x));
}

static void dropout(Importer *im) {
    static const char *const modes[] = {"downgrade_in_infer", "upscale_in_train", NULL};
    bool scales = import_choice(im, "dropout_implementation", modes, 0) == 0;
    import_attr(im, "dropout_prob");
    float kept = scales ? 1 - paddle_float(im, "dropout_prob", 0.5f) : 1;
    paddle_result(im, lower_with_number(im, OP_MUL, paddle_x(im), kept));
}

const ImportRow paddle_arithmetic_rows[] = {
    {"bitwise_and", binary, OP_AND},
    {"bitwise_or", binary, OP_OR},
    {"bitwise_xor", binary, OP_XOR},
    {"cast", cast},
    {"clip", clip},
    {"dropout", dropout, .limits = "always as in inference"},
    {"elementwise_add", binary, OP_ADD},
    {"elementwise_div", binary, OP_DIV},
    {"elementwise_floordiv", floor_divide},
    {"elementwise_max", binary, OP_MAX},
    {"elementwise_min", binary, OP_MIN},
    {"elementwise_mod", binary, OP_MOD},
    {"elementwise_mul", binary, OP_MUL},
    {"elementwise_pow", binary, OP_POW},
    {"elementwise_sub", binary, OP_SUB},
    {"equal", binary, OP_EQUAL},
    {"greater_equal", mirrored, OP_LESS_EQUAL},
    {"greater_than", mirrored, OP_LESS},
    {"less_equal", binary, OP_LESS_EQUAL},
    {"less_than", binary, OP_LESS},
    {"logical_and", logical, OP_AND},
    {"logical_not", logical_not},
    {"logical_or", logical, OP_OR},
    {"logical_xor", logical, OP_XOR},
    {"masked_fill", masked_fill},
    {"not_equal", not_equal},
    {"pow", power},
    {"scale", scale},
    {"sum", add_all},
    {"where", where},
    {0},
};
