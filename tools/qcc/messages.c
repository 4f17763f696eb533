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

const char *printable(Arena *arena, const char *text) {
    char *copy = arena_strdup(arena, text);
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    return copy;
}

double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

void print_json(json_t *json) {
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(json);
}
