#include "ir/attr.h"

#include <string.h>

static const size_t field_sizes[] = {
    [ATTR_INT] = sizeof(int64_t),   [ATTR_FLOAT] = sizeof(float),   [ATTR_BOOL] = sizeof(bool),
    [ATTR_ENUM] = sizeof(int),      [ATTR_STRING] = sizeof(char *), [ATTR_DIM] = sizeof(Dim),
    [ATTR_INTS] = sizeof(Ints),     [ATTR_FLOATS] = sizeof(Floats), [ATTR_DIMS] = sizeof(Dims),
    [ATTR_TENSOR] = sizeof(Tensor),
};

const AttrDesc *attr_find(const AttrDesc *schema, const char *name) {
    for (; schema && schema->name; schema++)
        if (strcmp(schema->name, name) == 0)
            return schema;
    return NULL;
}

int attr_choice(const char *const *choices, const char *name) {
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], name) == 0)
            return i;
    return -1;
}

static bool same_items(int count, const void *a, int other_count, const void *b, size_t size) {
    return count == other_count && (!count || memcmp(a, b, (size_t)count * size) == 0);
}

static bool same_dims(const Dims *a, const Dims *b) {
    for (int i = 0; a->count == b->count && i < a->count; i++)
        if (!dim_equal(a->items[i], b->items[i]))
            return false;
    return a->count == b->count;
}

static bool same_tensor(const Tensor *a, const Tensor *b) {
    Type s = tensor_type(a), t = tensor_type(b);
    return type_equal(&s, &t) &&
           (a->data == b->data ||
            (a->data && b->data && !memcmp(a->data, b->data, tensor_bytes(a))));
}

static bool same_field(AttrKind kind, const void *a, const void *b) {
    switch (kind) {
    case ATTR_STRING: {
        const char *s = *(const char *const *)a, *t = *(const char *const *)b;
        return s && t ? strcmp(s, t) == 0 : s == t;
    }
    case ATTR_DIM:
        return dim_equal(*(const Dim *)a, *(const Dim *)b);
    case ATTR_INTS: {
        const Ints *s = a, *t = b;
        return same_items(s->count, s->items, t->count, t->items, sizeof(int64_t));
    }
    case ATTR_FLOATS: {
        const Floats *s = a, *t = b;
        return same_items(s->count, s->items, t->count, t->items, sizeof(float));
    }
    case ATTR_DIMS:
        return same_dims(a, b);
    case ATTR_TENSOR:
        return same_tensor(a, b);
    default:
        return memcmp(a, b, field_sizes[kind]) == 0;
    }
}

bool attr_equal(const AttrDesc *desc, const void *a, const void *b) {
    return same_field(desc->kind, attr_field(desc, a), attr_field(desc, b));
}

bool attr_is_default(const AttrDesc *desc, const void *attrs) {
    static const Tensor zeros; /* the largest kind */
    return same_field(desc->kind, attr_field(desc, attrs), &zeros);
}

bool attrs_equal(const AttrDesc *schema, const void *a, const void *b) {
    for (; schema && schema->name; schema++)
        if (!attr_equal(schema, a, b))
            return false;
    return true;
}

static void own_field(Arena *arena, AttrKind kind, void *field, const DimBindings *bindings) {
    if (kind == ATTR_STRING && *(const char **)field) {
        *(const char **)field = arena_strdup(arena, *(const char **)field);
    } else if (kind == ATTR_DIM && bindings) {
        *(Dim *)field = dim_substitute(arena, *(Dim *)field, bindings);
    } else if (kind == ATTR_INTS) {
        Ints *list = field;
        list->items = arena_copy(arena, list->items, (size_t)list->count * sizeof(int64_t));
    } else if (kind == ATTR_FLOATS) {
        Floats *list = field;
        list->items = arena_copy(arena, list->items, (size_t)list->count * sizeof(float));
    } else if (kind == ATTR_DIMS) {
        Dims *list = field;
        Dim *items = arena_copy(arena, list->items, (size_t)list->count * sizeof(Dim));
        for (int i = 0; i < list->count; i++)
            own_field(arena, ATTR_DIM, &items[i], bindings);
        list->items = items;
    }
}

void *attrs_copy(Arena *arena, const AttrDesc *schema, size_t size, const void *attrs,
                 const DimBindings *bindings) {
    if (!attrs)
        return arena_alloc(arena, size, 1);
    void *copy = arena_copy(arena, attrs, size);
    for (; schema && schema->name; schema++)
        own_field(arena, schema->kind, attr_field(schema, copy), bindings);
    return copy;
}
