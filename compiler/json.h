/* To and from JSON, which holds only UTF-8 and finite numbers. */
#ifndef QCC_COMPILER_JSON_H
#define QCC_COMPILER_JSON_H

#include "ir/diag.h"
#include "ir/type.h"

#include <jansson.h>

/* These give null for NULL, NaN, the infinities and an unknown rank. */
json_t *json_of_text(Arena *arena, const char *text);
json_t *json_of_number(double x);
json_t *json_of_texts(Arena *arena, Strings texts);
json_t *json_of_shape(Arena *arena, const Type *t);

/* What is under `key`, or else "", 0 and false. */
const char *json_text_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);
json_int_t json_integer_at(const json_t *object, const char *key);
bool json_true_at(const json_t *object, const char *key);

enum {
    JSON_FOR_RESULTS = JSON_INDENT(2) | JSON_REAL_PRECISION(12),
    JSON_FOR_EXPLAINING = JSON_COMPACT | JSON_REAL_PRECISION(5),
};

/* With Jansson's flags, and a newline at the end. Takes the reference. */
const char *json_to_text(Arena *arena, json_t *json, size_t flags);
/* Reads `what`, as in "a test matrix": an object whose "format_version" is from 1 to `newest`. NULL
 * after an error. */
json_t *json_read_versioned(Arena *arena, const char *path, const char *what, int newest,
                            Diag *diag);

#endif
