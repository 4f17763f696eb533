#include "compiler/import/paddle/paddle.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

Value *paddle_x(Importer *im) {
    return import_slot(im, "X");
}

static Value *as_declared(Importer *im, Value *v) {
    bool is_vector = import_attr(im, PADDLE_DECLARED_VECTOR);
    return is_vector && !v->type.rank ? lower_unsqueeze(im, v, INTS(0)) : v;
}

void paddle_result(Importer *im, Value *v) {
    static const char *const slots[] = {"Out", "Output", "Y", "Result", "OutputBox", "out"};
    for (int i = 0; i < COUNT(slots); i++)
        import_slot_result(im, slots[i], as_declared(im, v));
}

void paddle_results(Importer *im, const char *slot, Values values) {
    int count = 0;
    for (int i = 0; i < im->node->outputs.count; i++) {
        const char *own = im->node->outputs.items[i].slot;
        if (own && strcmp(own, slot) == 0 && count++ < values.count)
            import_result(im, i, as_declared(im, values.items[count - 1]));
    }
    if (count != values.count)
        import_fail(im, "it makes %d results, but names %d", values.count, count);
}

static const char *last_word(const char *names) {
    return strrchr(names, ' ') ? strrchr(names, ' ') + 1 : names;
}

static Value *joined(Importer *im, Values parts) {
    Elem elem = parts.items[0]->type.elem == ELEM_F32 ? ELEM_F32 : ELEM_I64;
    for (int i = 0; i < parts.count; i++) {
        Value *part = parts.items[i];
        parts.items[i] = lower_cast(im, lower_as_vector(im, part), elem);
    }
    return lower_concat(im, parts, 0);
}

Value *paddle_setting(Importer *im, const char *names) {
    import_attr(im, last_word(names));
    const char *slot;
    for (int i = 0; (slot = paddle_word(im->arena, names, i)); i++) {
        Values parts = import_slot_list(im, slot);
        if (parts.count)
            return parts.count == 1 ? parts.items[0] : joined(im, parts);
    }
    return NULL;
}

static const char *described(Importer *im, const char *names) {
    return arena_printf(im->arena, "its '%s'", last_word(names));
}

Dims paddle_dims(Importer *im, const char *names) {
    Value *v = paddle_setting(im, names);
    return v ? import_known_dims(im, v, described(im, names))
             : import_dims_of(im, import_ints(im, last_word(names)));
}

Ints paddle_ints(Importer *im, const char *names) {
    Value *v = paddle_setting(im, names);
    return v ? import_known_ints(im, v, described(im, names)) : import_ints(im, last_word(names));
}

int64_t paddle_int(Importer *im, const char *names, int64_t fallback) {
    Value *v = paddle_setting(im, names);
    return v ? import_known_int(im, v, described(im, names))
             : import_int(im, last_word(names), fallback);
}

float paddle_float(Importer *im, const char *names, float fallback) {
    Value *v = paddle_setting(im, names);
    return v ? import_known_float(im, v, described(im, names))
             : import_float(im, last_word(names), fallback);
}

Value *paddle_scalar(Importer *im, const char *names, Elem elem, double fallback) {
    Value *v = paddle_setting(im, names);
    if (v)
        return lower_folded(im, lower_cast(im, lower_reshape(im, v, (Dims){0}), elem));
    const SourceAttr *attr = import_attr(im, last_word(names));
    return attr ? paddle_literal(im, attr, elem, (Ints){0}) : lower_scalar(im, elem, fallback);
}

static int64_t saturated(float x, Elem elem) {
    int64_t most = elem == ELEM_I32 ? INT32_MAX : INT64_MAX;
    if (elem == ELEM_BOOL || isnan(x))
        return x != 0;
    return x >= (float)most ? most : x <= -(float)most ? -most - 1 : (int64_t)x;
}

Value *paddle_literal(Importer *im, const SourceAttr *attr, Elem elem, Ints shape) {
    Tensor t = {elem};
    int count = attr->ints.count + attr->floats.count;
    if (!stored_shape(&t, (size_t)shape.count, shape.items) || tensor_elements(&t) != count)
        import_fail(im, "the %d numbers of '%s' do not fit its shape", count, attr->name);
    t = tensor_create(im->arena, elem, t.rank, t.shape);
    for (int i = 0; i < count; i++)
        if (attr->ints.count)
            tensor_set_int(&t, i, attr->ints.items[i]);
        else if (elem == ELEM_F32)
            ((float *)t.data)[i] = attr->floats.items[i];
        else
            tensor_set_int(&t, i, saturated(attr->floats.items[i], elem));
    return lower_const(im, t);
}

const SourceAttr *paddle_value_list(Importer *im) {
    static const char *const names[] = {"values",      "fp16_values",  "fp32_values",
                                        "fp64_values", "int32_values", "int64_values",
                                        "bool_values"};
    static const SourceAttr none = {"values"};
    const SourceAttr *values = &none;
    for (int i = 0; i < COUNT(names); i++) {
        const SourceAttr *list = import_attr(im, names[i]);
        values = list && list->ints.count + list->floats.count ? list : values;
    }
    return values;
}

Elem paddle_elem(Importer *im, const char *name, Elem fallback) {
    int64_t number = import_int(im, name, -1);
    StoredType type = STORED_F32;
    if (number >= 0 && !paddle_stored_type(number, &type))
        import_refuse(im, "element type %" PRId64 " is not supported", number);
    return number < 0 ? fallback : stored_elem(type);
}

bool paddle_channels_last(Importer *im) {
    static const char *const layouts[] = {"NLC", "NWC",       "NHWC",      "NDHWC",
                                          "NCL", "NCW",       "NCHW",      "NCDHW",
                                          "NC",  "AnyLayout", "ANYLAYOUT", "Undefined(AnyLayout)",
                                          NULL};
    enum { FIRST_WITH_CHANNELS_FIRST = 4 };
    int layout = import_choice(im, "data_layout", layouts, FIRST_WITH_CHANNELS_FIRST);
    return import_choice(im, "data_format", layouts, layout) < FIRST_WITH_CHANNELS_FIRST;
}

void paddle_without(Importer *im, const char *slot) {
    if (import_optional_slot(im, slot))
        import_refuse(im, "the operand '%s' is not supported", slot);
}
