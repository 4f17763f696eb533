/* Local rewrites, written in the rule language that docs/rules.md describes. */
#ifndef QCC_PASSES_RULES_RULES_H
#define QCC_PASSES_RULES_RULES_H

#include "ir/graph.h"

typedef struct RuleSet RuleSet;

/* Each returns NULL after a diagnostic with the line and column. */
const RuleSet *rules_parse(Arena *arena, const char *file_name, const char *source, Diag *diag);
/* passes/rules/NAME.rules, which the build puts in the binary. */
const RuleSet *rules_builtin(Arena *arena, const char *name, Diag *diag);

/* Rewrites until no rule matches, and adds the number of rewrites to `rewrites`, unless NULL. */
bool rules_apply(Graph *g, const RuleSet *rules, int *rewrites);

#endif
