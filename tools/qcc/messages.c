#include "tools/qcc/command.h"

#include "compiler/metrics/edit_distance.h"

#include <string.h>

Outcome usage_error(const Arguments *a, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag_file_error(a->diag, NULL, "%s", arena_vprintf(a->arena, format, args));
    va_end(args);
    diag_note(a->diag, "see `qcc %s%s--help`", a->command ? a->command->name : "",
              a->command ? " " : "");
    return OUTCOME_USAGE;
}

const char *suggestion(Arena *arena, const char *word, const Strings *known) {
    enum { FARTHEST = 2 };
    const char *best = NULL;
    int least = FARTHEST + 1;
    for (int i = 0; i < known->count; i++) {
        const char *name = known->items[i];
        int edits = edit_distance(arena, characters_of(arena, word), characters_of(arena, name));
        bool shares_start = strlen(word) > 3 && strlen(name) > 3 &&
                            (strstr(name, word) == name || strstr(word, name) == word);
        edits = shares_start && edits > FARTHEST ? FARTHEST : edits;
        if (edits < least && (size_t)edits < strlen(name + strspn(name, "-"))) {
            least = edits;
            best = name;
        }
    }
    return best ? arena_printf(arena, "; did you mean '%s'?", best) : "";
}

void print_json(Arena *arena, json_t *json) {
    fputs(json_to_text(arena, json, JSON_FOR_RESULTS), stdout);
}
