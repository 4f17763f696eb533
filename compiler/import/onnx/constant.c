/* ONNX's operators that make tensors, change their type or pass them on. */
#include "compiler/import/onnx/onnx.h"
#include "ir/eval.h"

#include <string.h>

Ints onnx_ints(Importer *im, const char *name, int index, int since) {
    if (im->version < since)
        return import_ints(im, name);
    Value *v = import_optional(im, index);
    return v ? import_known_ints(im, v, arena_printf(im->arena, "the %s", name)) : (Ints){0};
}

static Tensor constant_value(Importer *im, const SourceAttr *attr) {
    if (attr->tensor)
        return *attr->tensor;
    bool real = strncmp(attr->name, "value_float", strlen("value_float")) == 0;
    int64_t count = real ? attr->floats.count : attr->ints.count;
    if (!real && strncmp(attr->name, "value_int", strlen("value_int")) != 0)
        import_refuse(im, "the attribute '%s' is not supported", attr->name);
    bool list = attr->name[strlen(attr->name) - 1] == 's';
    if (!list && count != 1)
        import_fail(im, "the attribute '%s' must be one number", attr->name);
    Tensor t = {real ? ELEM_F32 : ELEM_I64, list, {list ? count : 0}};
    t.data = real ? (void *)attr->floats.items : (void *)attr->ints.items;
    return tensor_copy(im->arena, &t);
}

static void constant(Importer *im) {
    if (im->node->attrs.count != 1)
        import_fail(im, "it must have exactly one attribute");
    const SourceAttr *attr = import_attr(im, im->node->attrs.items[0].name);
    import_result(im, 0, lower_const(im, constant_value(im, attr)));
}

static void constant_of_shape(Importer *im) {
    const SourceAttr *attr = import_attr(im, "value");
    Value *fill =
        attr && attr->tensor ? lower_const(im, *attr->tensor) : lower_scalar(im, ELEM_F32, 0);
    Dims shape = import_known_dims(im, import_input(im, 0), "the shape");
    import_result(im, 0, lower_expand(im, lower_reshape(im, fill, (Dims){0}), shape));
}

static Elem elem_of(Importer *im, int64_t number) {
    StoredType type;
    if (!onnx_computed_type(number, &type))
        import_refuse(im, "qcc does not compute with %s", onnx_type_name(number));
    return stored_elem(type);
}

static void eye_like(Importer *im) {
    const Type *t = &import_input(im, 0)->type;
    if (t->rank != 2)
        import_fail(im, "it needs an operand of rank 2");
    Elem elem = import_attr(im, "dtype") ? elem_of(im, import_required_int(im, "dtype")) : t->elem;
    Value *diagonal = lower_diagonals(im, t->dim[0], t->dim[1]);
    Value *k = lower_dim(im, ELEM_I64, dim_of(import_int(im, "k", 0)));
    import_result(im, 0, lower_cast(im, lower_binary(im, OP_EQUAL, diagonal, k), elem));
}

static void range(Importer *im) {
    import_attr(im, "stash_type");
    row_range(im);
}

static void cast_to(Importer *im, Elem elem) {
    /* These two concern only the 8-bit floats. */
    import_attr(im, "saturate");
    import_attr(im, "round_mode");
    /* Inside a model f32 stands in for 16-bit floats, but here the rounding is the result. */
    const SourceTensor *output = import_declared_output(im, 0);
    if (output && output->stored && strcmp(output->stored, stored_name(STORED_F64)) != 0)
        import_refuse(im, "it rounds an output to %s, and qcc gives f32", output->stored);
    import_result(im, 0, lower_cast(im, import_input(im, 0), elem));
}

static void cast(Importer *im) {
    cast_to(im, elem_of(im, import_required_int(im, "to")));
}

static void cast_like(Importer *im) {
    cast_to(im, import_input(im, 1)->type.elem);
}

/* A graph saved for training loses its dropout, unless the random mask is asked for. */
static void dropout(Importer *im) {
    import_attr(im, "ratio");
    import_attr(im, "seed");
    Value *x = import_input(im, 0), *ratio = import_optional(im, 1),
          *training = import_optional(im, 2);
    const Tensor *is_training = training ? value_known_tensor(training) : NULL;
    bool inference = !training || (is_training && tensor_elements(is_training) == 1 &&
                                   tensor_get(is_training, 0) == 0);
    if (!inference && (import_wants(im, 1) || import_declared_output(im, 0)) &&
        (!ratio || import_known_float(im, ratio, "the ratio") != 0))
        import_refuse(im, "in training mode its result is random");
    import_result(im, 0, x);
    if (import_wants(im, 1))
        import_result(
            im, 1,
            lower_filled(im, im->version < 10 ? x->type.elem : ELEM_BOOL, 1, type_shape(&x->type)));
}

static void branch(Importer *im) {
    const SourceAttr *branches[] = {import_attr(im, "else_branch"), import_attr(im, "then_branch")};
    const SourceAttr *taken =
        branches[import_known_int(im, import_input(im, 0), "the condition") != 0];
    if (!taken || !taken->graph)
        import_fail(im, "a branch is missing");
    import_subgraph(im, taken->graph);
}

const ImportRow onnx_constant_rows[] = {
    {"Cast", cast},
    {"CastLike", cast_like},
    {"Constant", constant, .limits = "not sparse"},
    {"ConstantOfShape", constant_of_shape, .limits = "known shape"},
    {"Dropout", dropout, .limits = "the identity; in training mode it cannot make an output",
     .partial = true},
    {"EyeLike", eye_like},
    {"Identity", row_identity},
    {"If", branch, .limits = "constant condition", .partial = true},
    {"Range", range, .limits = "known operands"},
    {0},
};
