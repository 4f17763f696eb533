/* Spells values as C source. Text from a model stays text, whatever it holds. */
#ifndef QCC_CODEGEN_C_TEXT_H
#define QCC_CODEGEN_C_TEXT_H

#include "ir/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* The longest string that every C compiler must accept. */
enum { C_MAX_STRING = 4095 };

/* A string literal with exactly the bytes of `text`. */
const char *c_string(Arena *arena, const char *text);
/* For use inside a block comment: one line of ASCII, shortened if it is long. */
const char *c_comment(Arena *arena, const char *text);
/* Upper-case letters, digits and single underscores; may be empty or start with a digit. */
const char *c_upper_words(Arena *arena, const char *text);
bool c_is_identifier(const char *text);
const char *c_int(Arena *arena, int64_t value);
/* Reads back as the same float. Infinities and NaN need math.h. */
const char *c_float(Arena *arena, float value);

#endif
