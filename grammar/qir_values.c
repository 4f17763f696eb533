/* Gives .qir expressions their meaning: numbers, dimensions, types, tensors and attributes. */
#include "grammar/qir_reader.h"
#include "ir/limits.h"
#include "ir/side_file.h"
#include "ir/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool qir_check_size(QirReader *r, Location at) {
    int64_t bytes = arena_bytes(r->g->arena) - r->start_bytes - r->g->derived_bytes;
    return bytes <= limit_derived_bytes(r->g->stored_bytes) ||
           syntax_error(&r->syntax, at,
                        "the graph expands to more than 64 MB plus 64 times its size");
}

bool qir_define(QirReader *r, const Expr *name, void *meaning) {
    if (map_get(&r->names, name->text))
        return syntax_error(&r->syntax, name->at, "%s is defined twice", name->text);
    map_put(r->syntax.arena, &r->names, name->text, meaning);
    return true;
}

void *qir_lookup(QirReader *r, const Expr *name) {
    void *meaning = map_get(&r->names, name->text);
    if (!meaning)
        syntax_error(&r->syntax, name->at, "%s is not defined on an earlier line", name->text);
    return meaning;
}

static bool expected(QirReader *r, const Expr *e, const char *what) {
    return syntax_error(&r->syntax, e->at, "expected %s", what);
}

static bool read_int(QirReader *r, const Expr *e, int64_t *out) {
    return (e->kind == EXPR_NUMBER && integer_from_text(e->text, out)) ||
           expected(r, e, "an integer of at most 64 bits");
}

static bool read_nan(QirReader *r, const Expr *e, float *out) {
    int64_t wide = 0;
    if (!read_int(r, e, &wide))
        return false;
    uint32_t bits = (uint32_t)wide;
    memcpy(out, &bits, sizeof bits);
    return (wide == bits && isnan(*out)) || expected(r, e, "the 32 bits of a NaN");
}

static bool read_float(QirReader *r, const Expr *e, float *out) {
    if (expr_is(e, EXPR_CALL, "nan") && e->items.count == 1)
        return read_nan(r, e->items.items[0], out);
    if (expr_is(e, EXPR_CALL, "-")) {
        bool ok = read_float(r, e->items.items[0], out);
        *out = -*out;
        return ok;
    }
    if (e->kind != EXPR_NUMBER && !expr_is(e, EXPR_NAME, "inf") && !expr_is(e, EXPR_NAME, "nan"))
        return expected(r, e, "a number");
    *out = float_from_text(e->text, NULL);
    return e->kind != EXPR_NUMBER || isfinite(*out) || expected(r, e, "a number that fits f32");
}

static bool read_choice(QirReader *r, const Expr *e, const char *const *choices, int *out) {
    *out = e->kind == EXPR_NAME ? attr_choice(choices, e->text) : -1;
    if (*out >= 0)
        return true;
    Strings all = {(const char **)choices};
    while (choices[all.count])
        all.count++;
    return syntax_error(&r->syntax, e->at, "expected one of %s",
                        joined_text(r->syntax.arena, all, ", "));
}

static bool read_bool(QirReader *r, const Expr *e, bool *out) {
    *out = expr_is(e, EXPR_NAME, "true");
    return *out || expr_is(e, EXPR_NAME, "false") || expected(r, e, "true or false");
}

static bool read_dim(QirReader *r, const Expr *e, Dim *out);

typedef Dim DimOperator(Arena *arena, Dim a, Dim b);

/* A graph spells the same few dimensions on every line, so each is worked out once. Without `apply`
 * it is the symbol `name`. */
static Dim shared_dim(QirReader *r, const char *name, DimOperator *apply, Dim a, Dim b) {
    Arena *scratch = r->syntax.arena;
    const char *key = apply
                          ? arena_printf(scratch, "%s %" PRId64 " %p %" PRId64 " %p", name, a.value,
                                         (const void *)a.poly, b.value, (const void *)b.poly)
                          : name;
    Dim *d = map_get(&r->dims, key);
    if (!d) {
        d = NEW(scratch, Dim);
        *d = apply ? apply(r->g->arena, a, b) : dim_symbol(r->g->arena, name);
        map_put(scratch, &r->dims, key, d);
    }
    return *d;
}

static bool read_dim_call(QirReader *r, const Expr *e, Dim *out) {
    static const struct {
        const char *name;
        int arguments;
        DimOperator *apply;
    } functions[] = {{"+", 2, dim_add},   {"-", 1, dim_sub},   {"*", 2, dim_mul},
                     {"div", 2, dim_div}, {"min", 2, dim_min}, {"max", 2, dim_max}};
    Expr **items = e->items.items;
    int count = e->items.count;
    Dim a = dim_of(0), b = dim_of(0);
    if (expr_is(e, EXPR_CALL, "count") && count == 2 && items[0]->kind == EXPR_NAME) {
        bool ok = read_dim(r, items[1], &b);
        *out = dim_count(r->g->arena, items[0]->text, b);
        return ok && qir_check_size(r, e->at);
    }
    for (int i = 0; i < COUNT(functions); i++)
        if (expr_is(e, EXPR_CALL, functions[i].name) && count == functions[i].arguments) {
            if ((count == 2 && !read_dim(r, items[0], &a)) || !read_dim(r, items[count - 1], &b))
                return false;
            *out = shared_dim(r, e->text, functions[i].apply, a, b);
            return qir_check_size(r, e->at);
        }
    return expected(r, e, "a dimension");
}

static bool read_dim(QirReader *r, const Expr *e, Dim *out) {
    *out = e->kind == EXPR_NAME ? shared_dim(r, e->text, NULL, dim_of(0), dim_of(0)) : dim_of(0);
    if (e->kind == EXPR_NUMBER)
        return read_int(r, e, &out->value);
    return (e->kind == EXPR_NAME || read_dim_call(r, e, out)) &&
           (dim_is_valid(*out) ||
            syntax_error(&r->syntax, e->at, "this dimension overflows or divides by zero"));
}

static bool read_dims(QirReader *r, const Expr *e, Dims *out) {
    Dim *items = NEW_ARRAY(r->syntax.arena, Dim, e->items.count);
    *out = (Dims){e->items.count, items};
    for (int i = 0; i < out->count; i++)
        if (!read_dim(r, e->items.items[i], &items[i]))
            return false;
    return true;
}

bool qir_type(QirReader *r, const Expr *e, Type *out) {
    *out = (Type){.rank = RANK_UNKNOWN};
    if (expr_is(e, EXPR_CALL, "?"))
        return true;
    int elem;
    if (!read_choice(r, &(Expr){EXPR_NAME, e->at, e->text}, elem_names, &elem))
        return false;
    if (e->items.count > MAX_RANK)
        return syntax_error(&r->syntax, e->at, "the rank is beyond the limit of %d", MAX_RANK);
    *out = (Type){.elem = (Elem)elem, .rank = e->items.count};
    for (int i = 0; i < out->rank; i++)
        if (!read_dim(r, e->items.items[i], &out->dim[i]))
            return false;
    return true;
}

static bool read_element(QirReader *r, const Expr *e, Tensor *t, int64_t i) {
    if (t->elem == ELEM_F32)
        return read_float(r, e, (float *)t->data + i);
    if (t->elem == ELEM_BOOL && e->kind == EXPR_NAME)
        return read_bool(r, e, (bool *)t->data + i);
    int64_t value = 0;
    if (!read_int(r, e, &value))
        return false;
    tensor_set_int(t, i, value);
    return tensor_get_int(t, i) == value ||
           syntax_error(&r->syntax, e->at, "%s does not fit %s", e->text, elem_names[t->elem]);
}

static bool read_elements(QirReader *r, const Expr *list, Tensor *t) {
    int64_t count = tensor_elements(t);
    bool fills = list->items.count == 1 && count > 1;
    if (list->items.count != count && list->items.count != 1)
        return syntax_error(&r->syntax, list->at, "expected %" PRId64 " elements, but found %d",
                            count, list->items.count);
    size_t bytes = tensor_bytes(t), size = elem_size(t->elem);
    if (fills && !graph_afford(r->g, (int64_t)bytes))
        return syntax_error(&r->syntax, list->at,
                            "this tensor is too large to be filled with one element");
    t->data = arena_alloc(r->g->arena, bytes, 1);
    for (int i = 0; i < list->items.count && i < count; i++)
        if (!read_element(r, list->items.items[i], t, i))
            return false;
    for (size_t at = size; fills && at < bytes; at += size)
        memcpy((char *)t->data + at, t->data, size);
    return true;
}

static bool read_side_array(QirReader *r, const Expr *e, Tensor *t) {
    Syntax *s = &r->syntax;
    if (!r->side_name || !r->folder)
        return syntax_error(s, e->at, "there is no side file; a line `data \"FILE\"` names it");
    char *colon;
    SidePlace place = {.offset = strtoull(e->text + 1, &colon, 10)};
    place.checksum = (uint32_t)strtoul(colon + 1, NULL, 16);
    size_t size = tensor_bytes(t);
    const char *key = arena_printf(s->arena, "%s %zu %s", e->text, size, r->side_name);
    Diag quiet = {0};
    t->data = map_get(&r->side_arrays, key);
    if (!t->data)
        t->data = side_file_read(r->g->arena, r->folder, r->side_name, place, size, &quiet);
    if (!t->data)
        return syntax_error(s, e->at, "%s", quiet.last_error);
    map_put(s->arena, &r->side_arrays, key, t->data);
    const char *path = path_join(s->arena, r->folder, r->side_name);
    r->g->stored_bytes += map_get(&r->side_arrays, path) ? 0 : file_size(path);
    map_put(s->arena, &r->side_arrays, path, r);
    for (size_t i = 0; t->elem == ELEM_BOOL && i < size; i++)
        if (((const uint8_t *)t->data)[i] > 1)
            return syntax_error(s, e->at, "a bool in the side file is neither 0 nor 1");
    return qir_check_size(r, e->at);
}

static bool read_tensor(QirReader *r, QirValue v, Tensor *out) {
    Type type;
    if (!v.type)
        return expected(r, v.value, "a tensor, as in f32[2] [1, 2]");
    if (!qir_type(r, v.type, &type))
        return false;
    if (!type_is_static(&type))
        return expected(r, v.type, "a shape without symbols");
    *out = tensor_of_type(&type);
    if (!shape_is_sane(out->rank, out->shape))
        return syntax_error(&r->syntax, v.at, "this shape is negative or too large");
    out->quant = v.quant ? qir_lookup(r, v.quant) : NULL;
    return !r->syntax.failed && (v.value->kind == EXPR_LIST ? read_elements(r, v.value, out)
                                                            : read_side_array(r, v.value, out));
}

bool qir_vector(QirReader *r, QirValue v, Elem elem, Tensor *out) {
    *out = (Tensor){elem, 1, {v.value->items.count}};
    if (!v.type)
        return read_elements(r, v.value, out);
    return read_tensor(r, v, out) &&
           ((out->elem == elem && out->rank == 1 && out->shape[0] <= INT32_MAX && !out->quant) ||
            syntax_error(&r->syntax, v.at, "expected a vector of %s", elem_names[elem]));
}

bool qir_add_scales(QirReader *r, const Expr *name, QirValue scales, QirValue zero_points) {
    Tensor scale, zero;
    if (!qir_vector(r, scales, ELEM_F32, &scale))
        return false;
    int count = (int)scale.shape[0];
    bool positive = count > 0;
    for (int c = 0; c < count; c++)
        positive = positive && isnormal(((float *)scale.data)[c]) && tensor_get(&scale, c) > 0;
    if (!positive)
        return syntax_error(&r->syntax, scales.at, "expected scales that are positive and finite");
    if (!zero_points.value)
        zero = tensor_create(r->g->arena, ELEM_U8, 1, scale.shape);
    else if (!qir_vector(r, zero_points, ELEM_U8, &zero))
        return false;
    if (zero.shape[0] != count)
        return syntax_error(&r->syntax, zero_points.at, "expected a zero point for each scale");
    Quant quant = {count, scale.data, zero.data};
    return qir_define(r, name, arena_copy(r->g->arena, &quant, sizeof quant));
}

static bool read_list(QirReader *r, QirValue v, AttrKind kind, void *field) {
    if (v.value->kind != EXPR_LIST)
        return expected(r, v.value, "a list in brackets");
    if (kind == ATTR_DIMS)
        return read_dims(r, v.value, field);
    Tensor t;
    if (!qir_vector(r, v, kind == ATTR_INTS ? ELEM_I64 : ELEM_F32, &t))
        return false;
    if (kind == ATTR_INTS)
        *(Ints *)field = (Ints){(int)t.shape[0], t.data};
    else
        *(Floats *)field = (Floats){(int)t.shape[0], t.data};
    return true;
}

bool qir_attr(QirReader *r, QirValue v, const AttrDesc *desc, void *attrs) {
    void *field = attr_field(desc, attrs);
    if (v.type && desc->kind != ATTR_TENSOR)
        return syntax_error(&r->syntax, v.at, "%s cannot be a tensor", desc->name);
    switch (desc->kind) {
    case ATTR_INT:
        return read_int(r, v.value, field);
    case ATTR_FLOAT:
        return read_float(r, v.value, field);
    case ATTR_BOOL:
        return read_bool(r, v.value, field);
    case ATTR_ENUM:
        return read_choice(r, v.value, desc->choices, field);
    case ATTR_STRING:
        *(const char **)field = v.value->text;
        return v.value->kind == EXPR_STRING || expected(r, v.value, "a string in quotes");
    case ATTR_DIM:
        return read_dim(r, v.value, field);
    case ATTR_TENSOR:
        return read_tensor(r, v, field);
    default:
        return read_list(r, v, desc->kind, field);
    }
}
