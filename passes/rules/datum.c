/* The values that rule expressions compute with, and their way in and out of attributes. */
#include "passes/rules/formula.h"

#include <math.h>
#include <string.h>

/* Exporters write constants such as sqrt(2 / pi) with six or seven digits. */
#define REAL_TOLERANCE 1e-6

bool datum_to_real(Datum d, double *out) {
    bool whole = d.kind == DATUM_DIM && dim_is_constant(d.dim);
    *out = whole ? (double)d.dim.value : d.kind == DATUM_REAL ? d.real : 0;
    return whole || d.kind == DATUM_REAL;
}

bool datum_to_int(Datum d, int64_t *out) {
    if (d.kind == DATUM_REAL && d.real == floor(d.real) && fabs(d.real) < 0x1p63)
        d = datum_dim(dim_of((int64_t)d.real));
    *out = d.kind == DATUM_DIM ? d.dim.value : 0;
    return d.kind == DATUM_DIM && dim_is_constant(d.dim);
}

static bool reals_match(double a, double b) {
    if ((float)a == (float)b)
        return true;
    return a != floor(a) && b != floor(b) && fabs(a - b) <= REAL_TOLERANCE * fabs(b);
}

static Datum dims_equal(Arena *arena, Dim a, Dim b) {
    if (dim_equal(a, b) || (dim_is_constant(a) && dim_is_constant(b)))
        return datum_bool(dim_equal(a, b));
    Dim gap = dim_sub(arena, a, b);
    return dim_low(gap) > 0 || dim_high(gap) < 0 ? datum_bool(false) : (Datum){0};
}

static Datum lists_equal(Arena *arena, Datum a, Datum b) {
    Datum all = datum_bool(a.list.count == b.list.count);
    for (int i = 0; a.list.count == b.list.count && i < a.list.count; i++) {
        Datum same = datum_equal(arena, a.list.items[i], b.list.items[i]);
        if (same.kind && !same.truth)
            return same;
        all = same.kind ? all : same;
    }
    return all;
}

Datum datum_equal(Arena *arena, Datum a, Datum b) {
    double x, y;
    if (a.kind == DATUM_DIM && b.kind == DATUM_DIM)
        return dims_equal(arena, a.dim, b.dim);
    if (datum_to_real(a, &x) && datum_to_real(b, &y))
        return datum_bool(reals_match(x, y));
    switch (a.kind == b.kind ? a.kind : DATUM_NO_ANSWER) {
    case DATUM_VALUE:
        return datum_bool(a.value == b.value);
    case DATUM_BOOL:
        return datum_bool(a.truth == b.truth);
    case DATUM_TEXT:
        return datum_bool(strcmp(a.text, b.text) == 0);
    case DATUM_LIST:
        return lists_equal(arena, a, b);
    case DATUM_TENSOR:
        return datum_bool(attr_equal(&(AttrDesc){.kind = ATTR_TENSOR}, a.tensor, b.tensor));
    default:
        return (Datum){0};
    }
}

Datum datum_of_element(const Tensor *t, int64_t i) {
    return t->elem == ELEM_F32 ? datum_real(tensor_get(t, i))
                               : datum_dim(dim_of(tensor_get_int(t, i)));
}

Datum datum_of_dims(Arena *arena, Dims dims) {
    Datum *items = NEW_ARRAY(arena, Datum, dims.count);
    for (int i = 0; i < dims.count; i++)
        items[i] = datum_dim(dims.items[i]);
    return (Datum){DATUM_LIST, .list = {dims.count, items}};
}

static Datum datum_of_vector(Arena *arena, Elem elem, int count, const void *data) {
    Datum *items = NEW_ARRAY(arena, Datum, count);
    for (int i = 0; i < count; i++)
        items[i] = datum_of_element(&(Tensor){elem, .data = (void *)data}, i);
    return (Datum){DATUM_LIST, .list = {count, items}};
}

Datum datum_of_attr(Arena *arena, const AttrDesc *desc, const void *attrs) {
    const void *field = attr_field(desc, attrs);
    switch (desc->kind) {
    case ATTR_INT:
        return datum_dim(dim_of(*(const int64_t *)field));
    case ATTR_FLOAT:
        return datum_real(*(const float *)field);
    case ATTR_BOOL:
        return datum_bool(*(const bool *)field);
    case ATTR_ENUM:
        return (Datum){DATUM_TEXT, .text = desc->choices[*(const int *)field]};
    case ATTR_STRING: {
        const char *text = *(const char *const *)field;
        return (Datum){DATUM_TEXT, .text = text ? text : ""};
    }
    case ATTR_DIM:
        return datum_dim(*(const Dim *)field);
    case ATTR_INTS:
        return datum_of_vector(arena, ELEM_I64, ((const Ints *)field)->count,
                               ((const Ints *)field)->items);
    case ATTR_FLOATS:
        return datum_of_vector(arena, ELEM_F32, ((const Floats *)field)->count,
                               ((const Floats *)field)->items);
    case ATTR_DIMS:
        return datum_of_dims(arena, *(const Dims *)field);
    default:
        return (Datum){DATUM_TENSOR, .tensor = field};
    }
}

DatumKind attr_gives(const AttrDesc *desc) {
    static const DatumKind kinds[] = {
        [ATTR_INT] = DATUM_DIM,       [ATTR_FLOAT] = DATUM_REAL,  [ATTR_BOOL] = DATUM_BOOL,
        [ATTR_ENUM] = DATUM_TEXT,     [ATTR_STRING] = DATUM_TEXT, [ATTR_DIM] = DATUM_DIM,
        [ATTR_INTS] = DATUM_LIST,     [ATTR_FLOATS] = DATUM_LIST, [ATTR_DIMS] = DATUM_LIST,
        [ATTR_TENSOR] = DATUM_TENSOR,
    };
    return kinds[desc->kind];
}

DatumKind attr_takes(const AttrDesc *desc) {
    return attr_gives(desc) & DATUM_NUMBER ? DATUM_NUMBER : attr_gives(desc);
}

static bool datum_to_number(Datum d, AttrKind kind, void *field) {
    double real;
    if (kind == ATTR_INT)
        return datum_to_int(d, field);
    if (kind == ATTR_DIM) {
        *(Dim *)field = d.kind == DATUM_DIM ? d.dim : dim_of(0);
        return d.kind == DATUM_DIM || datum_to_int(d, &((Dim *)field)->value);
    }
    bool known = datum_to_real(d, &real);
    *(float *)field = (float)real;
    return known;
}

static bool datum_to_list(Arena *arena, Datum d, AttrKind kind, void *field) {
    AttrKind item = kind == ATTR_INTS ? ATTR_INT : kind == ATTR_DIMS ? ATTR_DIM : ATTR_FLOAT;
    size_t size = item == ATTR_INT   ? sizeof(int64_t)
                  : item == ATTR_DIM ? sizeof(Dim)
                                     : sizeof(float);
    void *items = arena_alloc(arena, (size_t)d.list.count, size);
    for (int i = 0; i < d.list.count; i++)
        if (!datum_to_number(d.list.items[i], item, (char *)items + (size_t)i * size))
            return false;
    if (kind == ATTR_INTS)
        *(Ints *)field = (Ints){d.list.count, items};
    else if (kind == ATTR_DIMS)
        *(Dims *)field = (Dims){d.list.count, items};
    else
        *(Floats *)field = (Floats){d.list.count, items};
    return true;
}

bool datum_to_attr(Arena *arena, Datum d, const AttrDesc *desc, void *attrs) {
    void *field = attr_field(desc, attrs);
    if (!(d.kind & attr_takes(desc)))
        return false;
    if (d.kind == DATUM_LIST)
        return datum_to_list(arena, d, desc->kind, field);
    switch (desc->kind) {
    case ATTR_BOOL:
        *(bool *)field = d.truth;
        return true;
    case ATTR_ENUM:
        *(int *)field = attr_choice(desc->choices, d.text);
        return *(int *)field >= 0;
    case ATTR_STRING:
        *(const char **)field = *d.text ? d.text : NULL;
        return true;
    case ATTR_TENSOR:
        *(Tensor *)field = *d.tensor;
        return true;
    default:
        return datum_to_number(d, desc->kind, field);
    }
}
