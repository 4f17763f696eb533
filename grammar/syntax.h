/* What the scanners and parsers share: places in the text, errors, literals and expressions. */
#ifndef QCC_GRAMMAR_SYNTAX_H
#define QCC_GRAMMAR_SYNTAX_H

#include "ir/file.h"

typedef struct {
    int line, column; /* from 1 */
} Location;

/* One text being read. Only its first error is reported. */
typedef struct {
    Arena *arena;
    Diag *diag;
    const char *file;
    Location next; /* of the scanner */
    int open_brackets;
    int terms; /* since the scanner last reset it */
    bool failed;
} Syntax;

/* Fails if the text is too long for flex. */
bool syntax_start(Syntax *s, Arena *arena, const char *file, size_t size, Diag *diag);
/* Steps over a token, and returns where it began. */
Location syntax_advance(Syntax *s, const char *token, int length);
/* "FILE:LINE:COLUMN" */
const char *syntax_place(const Syntax *s, Location at);
/* Returns false. */
bool syntax_error(Syntax *s, Location at, const char *format, ...) DIAG_FORMAT(3);
/* For yyerror. */
void syntax_parser_error(Syntax *s, Location at, const char *message);
/* Reports a byte that starts no token. */
void syntax_stray(Syntax *s, Location at, char byte);
/* Accepts version `known` of `format`, and refuses all others. */
bool syntax_version(Syntax *s, Location at, const char *format, const char *found, int known);

/* The bytes of a token in quotes, with C's escapes; a NUL follows them. */
bool syntax_bytes(Syntax *s, Location at, const char *token, int length, Bytes *out);
/* The same for text, which holds no NUL. NULL after an error. */
const char *syntax_string(Syntax *s, Location at, const char *token, int length);
/* A whole token in decimal or hexadecimal, with its sign. */
bool integer_from_text(const char *text, int64_t *out);

typedef enum {
    EXPR_NUMBER,
    EXPR_STRING,
    EXPR_NAME,
    EXPR_LIST,
    EXPR_CALL, /* operators too, named by their signs; "-" may have one argument */
} ExprKind;

typedef struct Expr Expr;
typedef LIST(Expr *) Exprs;

struct Expr {
    ExprKind kind;
    Location at;
    const char *text;
    Exprs items;
    int depth;
};

/* These fail `s` if the tree gets too deep or too large, but still return it. */
Expr *expr_create(Syntax *s, ExprKind kind, Location at, const char *text, Exprs items);
/* With a NULL `b` it has one argument. Negating a number gives a number. */
Expr *expr_operator(Syntax *s, Location at, const char *sign, Expr *a, Expr *b);
Expr *expr_leaf(Syntax *s, ExprKind kind, Location at, const char *text);
bool expr_is(const Expr *e, ExprKind kind, const char *text);

/* For bison: a rule lies where its first symbol does. */
#define YYLLOC_DEFAULT(here, symbols, count) ((here) = YYRHSLOC(symbols, (count) ? 1 : 0))

#endif
