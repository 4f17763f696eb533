#include "ir/spelling.h"

#include <assert.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A host program may have set a locale with a decimal comma. Returns the locale to restore. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    locale_t c = uselocale(previous);
    if (c != previous)
        freelocale(c);
}

float float_from_text(const char *text, char **end) {
    locale_t previous = enter_c_locale();
    float x = strtof(text, end);
    leave_c_locale(previous);
    return x;
}

double double_from_text(const char *text, char **end) {
    locale_t previous = enter_c_locale();
    double x = strtod(text, end);
    leave_c_locale(previous);
    return x;
}

static const char *nan_text(Arena *arena, float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    if ((bits & 0x7fffffff) == 0x7fc00000)
        return signbit(x) ? "-nan" : "nan";
    return arena_printf(arena, "nan(0x%08" PRIx32 ")", bits);
}

const char *float_text(Arena *arena, float x) {
    if (isnan(x))
        return nan_text(arena, x);
    if (x == floorf(x) && fabsf(x) < 1e7f)
        return arena_printf(arena, "%.0f", x);
    char text[32];
    locale_t previous = enter_c_locale();
    for (int digits = 1; digits <= 9; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, x);
        if (strtof(text, NULL) == x)
            break;
    }
    leave_c_locale(previous);
    return arena_strdup(arena, text);
}

/* The length of the well-formed, printable character beyond ASCII at `c`, or 0. */
static int wide_character_length(const uint8_t *c) {
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    int length = *c >= 0xf8 ? 0 : *c >= 0xf0 ? 4 : *c >= 0xe0 ? 3 : *c >= 0xc0 ? 2 : 0;
    uint32_t code = *c & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    bool reserved = (code >= 0xd800 && code < 0xe000) || (code & 0xfffe) == 0xfffe;
    return code >= least[length] && code <= 0x10ffff && !reserved ? length : 0;
}

const char *escaped_text(Arena *arena, const char *text) {
    char *escaped = arena_alloc(arena, strlen(text) + 1, 4), *end = escaped;
    for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
        int length = wide_character_length(c);
        if (length) {
            end = mempcpy(end, c, (size_t)length);
            c += length - 1;
        } else if (*c == '"' || *c == '\\') {
            end += snprintf(end, 3, "\\%c", *c);
        } else if (*c == '\n' || *c == '\t') {
            end = stpcpy(end, *c == '\n' ? "\\n" : "\\t");
        } else {
            end += snprintf(end, 5, *c < ' ' || *c > '~' ? "\\x%02x" : "%c", *c);
        }
    }
    return escaped;
}

static const char *list_text(Arena *arena, Strings parts) {
    return arena_printf(arena, "[%s]", joined_text(arena, parts, ", "));
}

const char *elements_text(Arena *arena, const Tensor *t) {
    Strings parts = {0};
    for (int64_t i = 0, count = tensor_elements(t); i < count; i++)
        LIST_PUSH(arena, &parts,
                  t->elem == ELEM_F32 ? float_text(arena, ((const float *)t->data)[i])
                                      : arena_printf(arena, "%" PRId64, tensor_get_int(t, i)));
    return list_text(arena, parts);
}

static const char *vector_text(Arena *arena, Elem elem, int count, const void *items) {
    return elements_text(arena, &(Tensor){elem, 1, {count}, .data = (void *)items});
}

static const char *dims_text(Arena *arena, const Dims *dims) {
    Strings parts = {0};
    for (int i = 0; i < dims->count; i++)
        LIST_PUSH(arena, &parts, dim_text(arena, dims->items[i]));
    return list_text(arena, parts);
}

const char *attr_text(Arena *arena, const AttrDesc *desc, const void *attrs) {
    const void *field = attr_field(desc, attrs);
    switch (desc->kind) {
    case ATTR_INT:
        return arena_printf(arena, "%" PRId64, *(const int64_t *)field);
    case ATTR_FLOAT:
        return float_text(arena, *(const float *)field);
    case ATTR_BOOL:
        return *(const bool *)field ? "true" : "false";
    case ATTR_ENUM:
        return desc->choices[*(const int *)field];
    case ATTR_STRING: {
        const char *text = *(const char *const *)field;
        return arena_printf(arena, "\"%s\"", escaped_text(arena, text ? text : ""));
    }
    case ATTR_DIM:
        return dim_text(arena, *(const Dim *)field);
    case ATTR_INTS:
        return vector_text(arena, ELEM_I64, ((const Ints *)field)->count,
                           ((const Ints *)field)->items);
    case ATTR_FLOATS:
        return vector_text(arena, ELEM_F32, ((const Floats *)field)->count,
                           ((const Floats *)field)->items);
    default:
        assert(desc->kind == ATTR_DIMS);
        return dims_text(arena, field);
    }
}
