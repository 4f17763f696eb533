#include "ir/ops/structure.h"

#include "ir/ops/reference.h"

static bool infer_input(Infer *s) {
    const InputAttrs *a = s->attrs;
    if (!infer_shape(s, a->elem, a->shape))
        return false;
    for (int i = 0; i < a->shape.count; i++) {
        const DimAtom *atom = dim_as_atom(a->shape.items[i]);
        if (!dim_is_constant(a->shape.items[i]) && (!atom || atom->kind != DIM_SYMBOL))
            return infer_error(s, "extent %d must be a number or a name", i);
    }
    return true;
}

static const AttrDesc input_schema[] = {
    ATTR(InputAttrs, name, ATTR_STRING),
    ATTR(InputAttrs, elem, ATTR_ENUM, .choices = elem_names),
    ATTR(InputAttrs, shape, ATTR_DIMS),
    {0},
};

const OpDesc op_input = {
    .name = "input", .outputs = 1, OP_ATTRS(InputAttrs, input_schema), .infer = infer_input};

static bool infer_output(Infer *s) {
    return !s->node->in[0]->type.quant || infer_error(s, "cannot be quantized");
}

static const AttrDesc output_schema[] = {ATTR(OutputAttrs, name, ATTR_STRING), {0}};

const OpDesc op_output = {
    .name = "output", .inputs = 1, OP_ATTRS(OutputAttrs, output_schema), .infer = infer_output};

static bool infer_const(Infer *s) {
    const Tensor *value = &((const ConstAttrs *)s->attrs)->value;
    s->out[0] = tensor_type(value);
    return value->data || infer_error(s, "has no value");
}

static const AttrDesc const_schema[] = {ATTR(ConstAttrs, value, ATTR_TENSOR), {0}};

const OpDesc op_const = {
    .name = "const", .outputs = 1, OP_ATTRS(ConstAttrs, const_schema), .infer = infer_const};

static bool infer_dims(Infer *s) {
    const DimsAttrs *a = s->attrs;
    if (a->shape.count > MAX_RANK || !shape_is_sane(a->shape.count, a->shape.items))
        return infer_error(s, "has an impossible shape");
    s->out[0] = (Type){.elem = a->elem, .rank = a->shape.count};
    for (int i = 0; i < a->shape.count; i++)
        s->out[0].dim[i] = dim_of(a->shape.items[i]);
    for (int i = 0; i < a->values.count; i++)
        if (!dim_is_valid(a->values.items[i]))
            return infer_error(s, "element %d overflows", i);
    return infer_equal(s, dim_of(a->values.count), type_elements(s->arena, &s->out[0]),
                       "the number of values");
}

static bool eval_dims(Eval *e) {
    const DimsAttrs *a = e->attrs;
    for (int i = 0; i < a->values.count; i++)
        tensor_set_int(&e->out[0], i, a->values.items[i].value);
    return true;
}

static const AttrDesc dims_schema[] = {
    ATTR(DimsAttrs, elem, ATTR_ENUM, .choices = elem_names),
    ATTR(DimsAttrs, shape, ATTR_INTS),
    ATTR(DimsAttrs, values, ATTR_DIMS),
    {0},
};

const OpDesc op_dims = {.name = "dims",
                        .outputs = 1,
                        OP_ATTRS(DimsAttrs, dims_schema),
                        .infer = infer_dims,
                        .eval = eval_dims};

static bool infer_opaque(Infer *s) {
    for (int i = 0; i < s->node->out_count; i++)
        s->out[i].rank = RANK_UNKNOWN;
    return true;
}

static const AttrDesc opaque_schema[] = {
    ATTR(OpaqueAttrs, op, ATTR_STRING),
    ATTR(OpaqueAttrs, reason, ATTR_STRING),
    ATTR(OpaqueAttrs, results, ATTR_INT),
    {0},
};

const OpDesc op_opaque = {.name = "opaque",
                          .flags = OP_VARIADIC,
                          OP_ATTRS(OpaqueAttrs, opaque_schema),
                          .infer = infer_opaque};

/* Both conversions are the identity on real numbers: the types do the work. */
static bool infer_conversion(Infer *s) {
    s->out[0] = *s->in[0];
    return infer_elem(s, 0, ELEM_F32);
}

static bool eval_conversion(Eval *e) {
    memcpy(e->out[0].data, e->in[0]->data, tensor_bytes(e->in[0]));
    return true;
}

#define CONVERSION(op)                                                                             \
    const OpDesc op_##op = {.name = #op,                                                           \
                            .inputs = 1,                                                           \
                            .outputs = 1,                                                          \
                            .infer = infer_conversion,                                             \
                            .eval = eval_conversion,                                               \
                            .quant = QUANT_ABSORBS}

CONVERSION(quantize);
CONVERSION(dequantize);
