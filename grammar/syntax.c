#include "grammar/syntax.h"

#include "ir/limits.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 1000 };

bool syntax_start(Syntax *s, Arena *arena, const char *file, size_t size, Diag *diag) {
    *s = (Syntax){arena, diag, file, .next = {1, 1}};
    return size <= MAX_FILE_BYTES || diag_file_error(diag, file, "text cannot exceed 2 GB");
}

Location syntax_advance(Syntax *s, const char *token, int length) {
    Location start = s->next;
    for (int i = 0; i < length; i++)
        if (token[i] == '\n')
            s->next = (Location){s->next.line + 1, 1};
        else
            s->next.column += (token[i] & 0xc0) != 0x80;
    return start;
}

const char *syntax_place(const Syntax *s, Location at) {
    return arena_printf(s->arena, "%s:%d:%d", s->file, at.line, at.column);
}

bool syntax_error(Syntax *s, Location at, const char *format, ...) {
    va_list args;
    va_start(args, format);
    if (!s->failed)
        diag_file_error(s->diag, syntax_place(s, at), "%s", arena_vprintf(s->arena, format, args));
    va_end(args);
    s->failed = true;
    return false;
}

void syntax_parser_error(Syntax *s, Location at, const char *message) {
    bool overflows = strcmp(message, "memory exhausted") == 0;
    syntax_error(s, at, "%s", overflows ? "this expression is nested too deeply" : message);
}

void syntax_stray(Syntax *s, Location at, char byte) {
    if (byte == '"')
        syntax_error(s, at, "this string does not end on its line");
    else if (byte > ' ' && byte <= '~')
        syntax_error(s, at, "unexpected character '%c'", byte);
    else
        syntax_error(s, at, "unexpected byte 0x%02x", (uint8_t)byte);
}

bool syntax_version(Syntax *s, Location at, const char *format, const char *found, int known) {
    int64_t version;
    return (integer_from_text(found, &version) && version == known) ||
           syntax_error(s, at, "this is version %s of %s, but this qcc reads version %d", found,
                        format, known);
}

/* Reads up to `most` digits and steps over them. -1 if there are none. */
static int escape_digits(const char **c, int base, int most) {
    int value = -1;
    for (; most && isxdigit((uint8_t)(**c)); most--, ++*c) {
        int digit = isdigit((uint8_t)(**c)) ? **c - '0' : (**c | 0x20) - 'a' + 10;
        if (digit >= base)
            break;
        value = (value < 0 ? 0 : value) * base + digit;
    }
    return value;
}

/* The byte for the escape after a backslash, or a number outside 0..255. */
static int escape_value(const char **c) {
    static const char letters[] = "abfnrtv\\'\"?", bytes[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = **c ? strchr(letters, **c) : NULL;
    if (!letter && **c != 'x')
        return escape_digits(c, 8, 3);
    ++*c;
    return letter ? bytes[letter - letters] : escape_digits(c, 16, 2);
}

bool syntax_bytes(Syntax *s, Location at, const char *token, int length, Bytes *out) {
    uint8_t *bytes = arena_alloc(s->arena, (size_t)length, 1);
    *out = (Bytes){bytes, 0};
    for (const char *c = token + 1; c < token + length - 1;) {
        int byte = (uint8_t)*c++;
        if (byte == '\\')
            byte = escape_value(&c);
        if (byte < 0 || byte > UINT8_MAX)
            return syntax_error(s, at, "this string has an unknown escape");
        bytes[out->size++] = (uint8_t)byte;
    }
    return true;
}

const char *syntax_string(Syntax *s, Location at, const char *token, int length) {
    Bytes bytes;
    if (syntax_bytes(s, at, token, length, &bytes) && memchr(bytes.data, 0, bytes.size))
        syntax_error(s, at, "a string cannot hold a zero byte");
    return s->failed ? NULL : (const char *)bytes.data;
}

bool integer_from_text(const char *text, int64_t *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);
    return !errno && end != text && !*end;
}

Expr *expr_create(Syntax *s, ExprKind kind, Location at, const char *text, Exprs items) {
    Expr *e = NEW(s->arena, Expr);
    *e = (Expr){kind, at, text, items};
    for (int i = 0; i < items.count; i++)
        if (items.items[i]->depth >= e->depth)
            e->depth = items.items[i]->depth + 1;
    if (e->depth > MAX_DEPTH)
        syntax_error(s, at, "this expression is nested too deeply");
    if (++s->terms > MAX_PARSED)
        syntax_error(
            s, at,
            "more than %d names, numbers and operators; use a side file for large tensors, "
            "or several files for rules",
            MAX_PARSED);
    return e;
}

Expr *expr_leaf(Syntax *s, ExprKind kind, Location at, const char *text) {
    return expr_create(s, kind, at, text, (Exprs){0});
}

Expr *expr_operator(Syntax *s, Location at, const char *sign, Expr *a, Expr *b) {
    if (!b && *sign == '-' && a->kind == EXPR_NUMBER && *a->text != '-')
        return expr_leaf(s, EXPR_NUMBER, at, arena_printf(s->arena, "-%s", a->text));
    Exprs items = {0};
    LIST_PUSH(s->arena, &items, a);
    if (b)
        LIST_PUSH(s->arena, &items, b);
    return expr_create(s, EXPR_CALL, at, sign, items);
}

bool expr_is(const Expr *e, ExprKind kind, const char *text) {
    return e->kind == kind && strcmp(e->text, text) == 0;
}
