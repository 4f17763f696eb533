#include "compiler/inspect/json.h"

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

const char *json_to_text(Arena *arena, json_t *json) {
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(5);
    size_t size = json_dumpb(json, NULL, 0, flags);
    char *text = NEW_ARRAY(arena, char, size + 2);
    json_dumpb(json, text, size, flags);
    text[size] = '\n';
    json_decref(json);
    return text;
}

const char *json_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
