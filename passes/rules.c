#include "ir/map.h"
#include "passes/rule_set.h"

#include <string.h>

static const RuleSet *parse(Arena *arena, const char *file_name, Bytes text, Diag *diag) {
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

const RuleSet *rules_parse(Arena *arena, const char *file_name, const char *text, Diag *diag) {
    return parse(arena, file_name, (Bytes){(const uint8_t *)text, strlen(text)}, diag);
}

const RuleSet *rules_read(Arena *arena, const char *path, Diag *diag) {
    Bytes text;
    return file_read(arena, path, &text, diag) ? parse(arena, path, text, diag) : NULL;
}

const RuleSet *rules_builtin(Arena *arena, const char *name, Diag *diag) {
    for (const BuiltinRules *file = builtin_rules; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return rules_parse(arena, arena_printf(arena, "passes/rules/%s.rules", name),
                               (const char *)file->text, diag);
    diag_error(diag, "there are no built-in rules named '%s'", name);
    return NULL;
}
