/* The compiler's texts and numbers as JSON, which holds only UTF-8 and finite numbers. */
#ifndef QCC_COMPILER_INSPECT_JSON_H
#define QCC_COMPILER_INSPECT_JSON_H

#include "ir/arena.h"

#include <jansson.h>

/* These give null for NULL, NaN and the infinities. */
json_t *json_of_text(Arena *arena, const char *text);
json_t *json_of_number(double x);
json_t *json_of_texts(Arena *arena, Strings texts);
/* On one line, with numbers to 5 digits. Takes the reference. */
const char *json_to_text(Arena *arena, json_t *json);
/* The string under `key`, or "". */
const char *json_text_at(const json_t *object, const char *key);

#endif
