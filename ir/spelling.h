/* How numbers, strings and attributes are spelled in .qir text and in pictures. */
#ifndef QCC_IR_SPELLING_H
#define QCC_IR_SPELLING_H

#include "ir/attr.h"

/* The shortest text that reads back bit for bit, whatever the locale. */
const char *float_text(Arena *arena, float x);
/* As strtof and strtod in the C locale. */
float float_from_text(const char *text, char **end);
double double_from_text(const char *text, char **end);

/* With escapes for backslashes, quotes, control characters and bytes that are not UTF-8. */
const char *escaped_text(Arena *arena, const char *text);
/* The elements in brackets. */
const char *elements_text(Arena *arena, const Tensor *t);
/* For any kind but ATTR_TENSOR. */
const char *attr_text(Arena *arena, const AttrDesc *desc, const void *attrs);

#endif
