/* Rules with their names resolved, as resolve.c makes them and apply.c runs them. */
#ifndef QCC_PASSES_RULES_SET_H
#define QCC_PASSES_RULES_SET_H

#include "grammar/rule_syntax.h"
#include "passes/rules/formula.h"
#include "passes/rules/rules.h"

/* Matching tries both orders of each commutative node, so their number is bounded too. */
enum { RULE_MAX_TERMS = 128, RULE_MAX_VARIABLES = 128, RULE_MAX_COMMUTATIVE = 16 };

/* One term of a pattern. They are listed root first, each before its operands. */
typedef struct {
    TermKind kind;
    int parent, operand; /* where its value is found */
    int variable;        /* -1 if it has no name */
    bool binds;          /* this is the variable's first appearance */
    Datum number;        /* TERM_NUMBER */
    Opcode op;           /* TERM_NODE, as are the following */
    int operand_count;
    uint64_t mentioned; /* a bit for each attribute of the schema */
} MatchStep;

/* An attribute of a matched node, which goes to a variable or must equal a formula. */
typedef struct {
    int step;
    const AttrDesc *desc;
    int variable; /* -1 for a formula */
    Formula expected;
} AttrMatch;

typedef struct {
    const AttrDesc *desc;
    Formula value;
} AttrSetting;

/* A term of a replacement. */
typedef struct Template {
    TermKind kind;   /* never TERM_NUMBER */
    Formula formula; /* TERM_NAME and TERM_COMPUTED */
    Opcode op;       /* TERM_NODE, as are the following */
    int operand_count;
    struct Template *operands;
    LIST(AttrSetting) attrs;
} Template;

typedef struct {
    const char *name, *place;
    LIST(MatchStep) steps;
    LIST(AttrMatch) attrs;
    Formula guard;
    Template replacement;
} Rule;

struct RuleSet {
    int count;
    Rule *items;
};

bool rule_resolve(Syntax *s, const RuleSyntax *written, Rule *out);

typedef struct {
    Node *nodes[RULE_MAX_TERMS]; /* by step; NULL but for TERM_NODE */
    bool swapped[RULE_MAX_TERMS];
    Datum variables[RULE_MAX_VARIABLES];
} Match;

/* Whether the pattern fits at `root` and the guard holds. */
bool rule_match(const Rule *rule, Node *root, Match *match);

typedef struct {
    const char *name;
    const unsigned char *text;
} BuiltinRules;

/* Made by the build from passes/rules/; ends with {0}. */
extern const BuiltinRules builtin_rules[];

#endif
