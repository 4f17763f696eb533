/* A file of rewrite rules as written; passes/rules.c gives the names their meaning. */
#ifndef QCC_GRAMMAR_RULE_SYNTAX_H
#define QCC_GRAMMAR_RULE_SYNTAX_H

#include "grammar/syntax.h"

enum { RULES_VERSION = 1 };

typedef enum { TERM_NODE, TERM_NAME, TERM_NONE, TERM_NUMBER, TERM_COMPUTED } TermKind;

typedef struct {
    Expr *name, *value;
} TermAttr;
typedef LIST(TermAttr) TermAttrs;

/* A pattern or a replacement. */
typedef struct Term Term;
typedef LIST(Term *) Terms;
struct Term {
    TermKind kind;
    Expr *head; /* the operator, name, number or expression */
    Terms operands;
    TermAttrs attrs;
    Expr *label; /* may be NULL */
};

typedef struct {
    Expr *name;
    Term *pattern;
    Expr *guard; /* may be NULL */
    Term *replacement;
} RuleSyntax;
typedef LIST(RuleSyntax) RuleSyntaxes;

bool rule_syntax_parse(Syntax *s, Bytes text, RuleSyntaxes *out);

#endif
