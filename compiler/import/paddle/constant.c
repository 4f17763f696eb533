/* Paddle's operators that make a tensor from numbers and shapes. */
#include "compiler/import/paddle/paddle.h"
#include "ir/spelling.h"

#include <stdlib.h>

static void copy(Importer *im) {
    paddle_result(im, paddle_x(im));
}

/* The text, where there is one, has digits that the float lacks. */
static Value *fill_value(Importer *im, Elem elem) {
    const char *text = import_string(im, "str_value", "");
    if (paddle_setting(im, "ValueTensor value") || !*text)
        return paddle_scalar(im, "ValueTensor value", elem, 0);
    char *end;
    PaddleNumber number = paddle_whole(strtoll(text, &end, 10));
    number = *end || elem == ELEM_F32 ? paddle_real(double_from_text(text, &end)) : number;
    if (*end)
        import_fail(im, "its value '%s' is not a number", text);
    SourceAttr attr = {"str_value"};
    paddle_set_numbers(im->arena, &attr, (PaddleNumbers){&number, 1});
    return paddle_literal(im, &attr, elem, (Ints){0});
}

static void fill(Importer *im, Dims shape, Elem fallback) {
    Value *value = fill_value(im, paddle_elem(im, "dtype", fallback));
    paddle_result(im, lower_expand(im, value, shape));
}

static void fill_constant(Importer *im) {
    fill(im, paddle_dims(im, "ShapeTensor ShapeTensorList shape"), ELEM_F32);
}

static void fill_like(Importer *im) {
    const Type *like = &paddle_x(im)->type;
    fill(im, type_shape(like), like->elem);
}

static void fill_like_batch(Importer *im) {
    const Type *like = &import_slot(im, "Input")->type;
    Dims given = paddle_dims(im, "shape");
    Type t = {0};
    for (int i = 0; i < given.count; i++)
        lower_push(im, &t, given.items[i]);
    t.dim[import_axis(im, import_int(im, "output_dim_idx", 0), t.rank)] =
        like->dim[import_axis(im, import_int(im, "input_dim_idx", 0), like->rank)];
    fill(im, type_shape(&t), ELEM_F32);
}

static void integer_list(Importer *im) {
    paddle_result(im,
                  lower_vector(im, paddle_elem(im, "dtype", ELEM_I64), paddle_dims(im, "value")));
}

static void assign_value(Importer *im) {
    paddle_without(im, "ValuesTensor");
    paddle_result(im, paddle_literal(im, paddle_value_list(im), paddle_elem(im, "dtype", ELEM_F32),
                                     import_ints(im, "shape")));
}

static void shape_of(Importer *im) {
    paddle_result(im, lower_vector(im, im->argument, type_shape(&import_slot(im, "Input")->type)));
}

static void size_of(Importer *im) {
    paddle_result(
        im, lower_dim(im, ELEM_I64, type_elements(im->arena, &import_slot(im, "Input")->type)));
}

static void range(Importer *im) {
    Elem elem = paddle_elem(im, "dtype", import_slot(im, "Start")->type.elem);
    paddle_result(im, lower_range(im, paddle_scalar(im, "Start", elem, 0),
                                  paddle_scalar(im, "End", elem, 0),
                                  paddle_scalar(im, "Step", elem, 1)));
}

static void linspace(Importer *im) {
    if (paddle_elem(im, "dtype", ELEM_F32) != ELEM_F32)
        import_refuse(im, "only floats are supported");
    Dim count = import_known_dim(im, import_slot(im, "Num"), "the number of points");
    Dim gaps = dim_max(im->arena, dim_sub(im->arena, count, dim_of(1)), dim_of(1));
    Value *start = paddle_scalar(im, "Start", ELEM_F32, 0);
    Value *span = lower_binary(im, OP_SUB, paddle_scalar(im, "Stop", ELEM_F32, 0), start);
    Value *step = lower_binary(im, OP_DIV, span, lower_dim(im, ELEM_F32, gaps));
    Value *y =
        lower_binary(im, OP_MUL, lower_cast(im, lower_iota(im, DIMS(count)), ELEM_F32), step);
    paddle_result(im, lower_binary(im, OP_ADD, y, start));
}

static void eye(Importer *im) {
    Dims rows = paddle_dims(im, "num_rows"), columns = paddle_dims(im, "num_columns");
    if (rows.count != 1)
        import_fail(im, "it needs a number of rows");
    columns = columns.count == 1 && !dim_is(columns.items[0], -1) ? columns : rows;
    Value *y = lower_binary(im, OP_EQUAL, lower_iota(im, DIMS(rows.items[0], dim_of(1))),
                            lower_iota(im, columns));
    paddle_result(im, lower_cast(im, y, paddle_elem(im, "dtype", ELEM_F32)));
}

const ImportRow paddle_constant_rows[] = {
    {"assign", copy},
    {"assign_value", assign_value},
    {"eye", eye},
    {"fill_any_like", fill_like},
    {"fill_constant", fill_constant},
    {"fill_constant_batch_size_like", fill_like_batch},
    {"fill_zeros_like", fill_like},
    {"full_int_array", integer_list},
    {"linspace", linspace, .limits = "floats"},
    {"memcpy", copy},
    {"range", range},
    {"shape", shape_of, ELEM_I32},
    {"shape64", shape_of, ELEM_I64},
    {"share_data", copy},
    {"size", size_of},
    {0},
};
