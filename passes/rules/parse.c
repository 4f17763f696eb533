/* From the text of a rules file to a RuleSet. */
#include "ir/map.h"
#include "passes/rules/set.h"

#include <string.h>

const RuleSet *rules_parse(Arena *arena, const char *file_name, const char *source, Diag *diag) {
    Bytes text = {(const uint8_t *)source, strlen(source)};
    Syntax s;
    RuleSyntaxes written = {0};
    if (!syntax_start(&s, arena, file_name, text.size, diag) ||
        !rule_syntax_parse(&s, text, &written))
        return NULL;
    RuleSet *set = NEW(arena, RuleSet);
    *set = (RuleSet){written.count, NEW_ARRAY(arena, Rule, written.count)};
    Map names = {0};
    for (int i = 0; i < written.count; i++) {
        Expr *name = written.items[i].name;
        if (map_get(&names, name->text))
            syntax_error(&s, name->at, "there is already a rule named '%s'", name->text);
        map_put(arena, &names, name->text, name);
        if (s.failed || !rule_resolve(&s, &written.items[i], &set->items[i]))
            return NULL;
    }
    return set;
}

const RuleSet *rules_builtin(Arena *arena, const char *name, Diag *diag) {
    for (const BuiltinRules *file = builtin_rules; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return rules_parse(arena, arena_printf(arena, "passes/rules/%s.rules", name),
                               (const char *)file->text, diag);
    diag_error(diag, "there are no built-in rules named '%s'", name);
    return NULL;
}
