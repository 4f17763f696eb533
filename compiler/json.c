#include "compiler/json.h"

#include "compiler/data/text.h"

#include <math.h>

json_t *json_of_text(Arena *arena, const char *text) {
    return text ? json_string(utf8_repair(arena, text)) : json_null();
}

json_t *json_of_number(double x) {
    return isfinite(x) ? json_real(x) : json_null();
}

json_t *json_of_texts(Arena *arena, Strings texts) {
    json_t *list = json_array();
    for (int i = 0; i < texts.count; i++)
        json_array_append_new(list, json_of_text(arena, texts.items[i]));
    return list;
}

json_t *json_of_shape(Arena *arena, const Type *t) {
    json_t *shape = t->rank == RANK_UNKNOWN ? json_null() : json_array();
    for (int i = 0; i < t->rank; i++)
        json_array_append_new(shape, dim_is_constant(t->dim[i])
                                         ? json_integer(t->dim[i].value)
                                         : json_string(dim_text(arena, t->dim[i])));
    return shape;
}

const char *json_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double json_number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

json_int_t json_integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

bool json_true_at(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

const char *json_to_text(Arena *arena, json_t *json, size_t flags) {
    size_t size = json_dumpb(json, NULL, 0, flags);
    char *text = NEW_ARRAY(arena, char, size + 2);
    json_dumpb(json, text, size, flags);
    text[size] = '\n';
    json_decref(json);
    return text;
}

json_t *json_read_versioned(Arena *arena, const char *path, const char *what, int newest,
                            Diag *diag) {
    const char *text = text_read(arena, path, diag);
    if (!text)
        return NULL;
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    double version = json_number_at(root, "format_version");
    if (!root)
        diag_file_error(diag, path, "line %d: %s", error.line, error.text);
    else if (version > newest)
        diag_file_error(diag, path,
                        "has format version %g, and this qcc reads up to %d; use a newer qcc",
                        version, newest);
    else if (version < 1)
        diag_file_error(diag, path, "is not %s: it needs \"format_version\": %d, as a number", what,
                        newest);
    else
        return root;
    json_decref(root);
    return NULL;
}
