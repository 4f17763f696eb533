#include "codegen/c_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_printable(char c) {
    return c >= ' ' && c <= '~';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_alphanumeric(char c) {
    return is_letter(c) || (c >= '0' && c <= '9');
}

const char *c_string(Arena *arena, const char *text) {
    char *literal = arena_alloc(arena, 4 * strlen(text) + 3, 1), *end = literal;
    *end++ = '"';
    for (const char *c = text; *c; c++) {
        /* Octal, because a hexadecimal escape would swallow the digits after it. */
        if (!is_printable(*c)) {
            end += snprintf(end, 5, "\\%03o", (unsigned char)*c);
            continue;
        }
        /* Question marks could form a trigraph. */
        if (strchr("\"\\?", *c))
            *end++ = '\\';
        *end++ = *c;
    }
    *end = '"';
    return literal;
}

const char *c_comment(Arena *arena, const char *text) {
    enum { LONGEST = 200 };
    char *safe = arena_printf(arena, "%.*s%s", LONGEST, text, strlen(text) > LONGEST ? "..." : "");
    for (char *c = safe; *c; c++) {
        /* A star is kept only where no slash can touch it, here or in the text around. */
        bool risky_star = *c == '*' && (c == safe || c[-1] == '/' || c[1] == '/' || !c[1]);
        if (!is_printable(*c) || *c == '\\' || *c == '?' || risky_star)
            *c = '_';
    }
    return safe;
}

const char *c_upper_words(Arena *arena, const char *text) {
    enum { LONGEST = 100 };
    char *words = arena_alloc(arena, LONGEST + 2, 1), *end = words;
    for (const char *c = text; *c && end - words < LONGEST; c++) {
        if (!is_alphanumeric(*c))
            continue;
        if (end > words && !is_alphanumeric(c[-1]))
            *end++ = '_';
        *end++ = (char)(is_letter(*c) ? *c & ~0x20 : *c);
    }
    return words;
}

bool c_is_identifier(const char *text) {
    for (const char *c = text; *c; c++)
        if (!is_alphanumeric(*c) && *c != '_')
            return false;
    return is_letter(*text) || *text == '_';
}

const char *c_int(Arena *arena, int64_t value) {
    return value == INT64_MIN ? "INT64_MIN" : arena_printf(arena, "%" PRId64, value);
}

const char *c_float(Arena *arena, float value) {
    if (isnan(value))
        return "NAN";
    if (isinf(value))
        return value < 0 ? "-INFINITY" : "INFINITY";
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, (double)value);
        if (strtof(digits, NULL) == value)
            break;
    }
    /* The host program's locale may write a decimal comma. */
    char *comma = strchr(digits, ',');
    if (comma)
        *comma = '.';
    return arena_printf(arena, "%s%sf", digits, strpbrk(digits, ".e") ? "" : ".0");
}
