#include "tools/graph_tools/flags.h"

#include "compiler/data/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* A word of the command line that starts with a dash. */
typedef struct {
    const char *name, *value; /* the value is NULL without '=' */
} Word;

static Word split_word(Arena *arena, const char *text) {
    if (*text != '-')
        return (Word){""};
    text += strspn(text, "-");
    const char *equals = strchrnul(text, '=');
    return (Word){arena_strndup(arena, text, (size_t)(equals - text)), *equals ? equals + 1 : NULL};
}

static bool is_among(const char *word, const char *const *words) {
    while (*words && strcasecmp(word, *words) != 0)
        words++;
    return *words;
}

typedef struct {
    Arena *arena;
    Diag *diag;
    Strings words;
    Strings open_files;
    bool ended; /* by "--" */
} Expansion;

static bool expand(Expansion *e, Strings given);

/* A file that names itself, directly or not, is read once. */
static bool expand_file(Expansion *e, const char *path) {
    for (int i = 0; i < e->open_files.count; i++)
        if (strcmp(e->open_files.items[i], path) == 0)
            return true;
    Lines lines = {0};
    if (!text_read_rows(e->arena, path, &lines, e->diag))
        return false;
    Strings given = {0};
    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.items[i].text;
        if (*line != '#' && strncmp(line, "//", 2) != 0)
            LIST_PUSH(e->arena, &given, line);
    }
    LIST_PUSH(e->arena, &e->open_files, path);
    bool expanded = expand(e, given);
    e->open_files.count--;
    return expanded;
}

/* Replaces each --flagfile with its lines. */
static bool expand(Expansion *e, Strings given) {
    for (int i = 0; i < given.count && !e->ended; i++) {
        Word word = split_word(e->arena, given.items[i]);
        if (strcmp(given.items[i], "--") == 0)
            e->ended = true;
        else if (strcmp(word.name, "flagfile") != 0)
            LIST_PUSH(e->arena, &e->words, given.items[i]);
        else if (!word.value && i + 1 == given.count)
            return diag_error(e->diag, "Missing value for flag --flagfile");
        else if (!expand_file(e, word.value ? word.value : given.items[++i]))
            return false;
    }
    return true;
}

static bool parse_number(FlagKind kind, const char *text, double *number) {
    if (kind == FLAG_BOOL) {
        *number = is_among(text, (const char *[]){"true", "t", "1", NULL});
        return *number || is_among(text, (const char *[]){"false", "f", "0", NULL});
    }
    char *end;
    *number = kind == FLAG_REAL ? strtod(text, &end)
                                : (double)strtol(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
    return end != text && !end[strspn(end, " \t")] &&
           (kind == FLAG_REAL || (*number >= INT_MIN && *number <= INT_MAX));
}

static bool set_flag(Flag *flag, const char *text, Diag *diag) {
    static const char *const expected[] = {
        [FLAG_BOOL] = "true or false", [FLAG_INTEGER] = "an integer", [FLAG_REAL] = "a number"};
    flag->text = text;
    return flag->kind == FLAG_TEXT || parse_number(flag->kind, text, &flag->number) ||
           diag_error(diag, "flag --%s=%s: expected %s", flag->name, text, expected[flag->kind]);
}

static Flag *find_flag(const Tool *tool, const char *name) {
    for (int i = 0; i < tool->flag_count; i++)
        if (strcmp(tool->flags[i].name, name) == 0)
            return &tool->flags[i];
    return NULL;
}

/* Takes the word at `*at`, and steps to the next if that is its value. Skips what is no flag. */
static bool take_word(Arena *arena, const Tool *tool, Strings words, int *at, Diag *diag) {
    Word word = split_word(arena, words.items[*at]);
    Flag *flag = find_flag(tool, word.name);
    Flag *negated = strncmp(word.name, "no", 2) == 0 ? find_flag(tool, word.name + 2) : NULL;
    if (negated && negated->kind == FLAG_BOOL)
        return word.value ? diag_error(diag, "flag --%s does not take a value", word.name)
                          : set_flag(negated, "false", diag);
    if (!flag)
        return true;
    if (word.value || flag->kind == FLAG_BOOL)
        return set_flag(flag, word.value ? word.value : "true", diag);
    if (*at + 1 == words.count)
        return diag_error(diag, "Missing value for flag --%s", word.name);
    return set_flag(flag, words.items[++*at], diag);
}

static ExitStatus print_help(const Tool *tool) {
    printf("usage: %s [--flag=value]...\n\n%s\n\n", tool->name, tool->summary);
    for (const Flag *flag = tool->flags; flag < tool->flags + tool->flag_count; flag++) {
        bool has_default = flag->text && *flag->text;
        printf("  --%s%s%s%s%s\n      %s\n", flag->kind == FLAG_BOOL ? "[no]" : "", flag->name,
               has_default ? " (default " : "", has_default ? flag->text : "",
               has_default ? ")" : "", flag->help);
    }
    printf("  --flagfile\n      a file with more flags, one on each line\n");
    return EXIT_DONE;
}

static bool asks_for_help(Strings words) {
    for (int i = 0; i < words.count; i++)
        if (is_among(words.items[i],
                     (const char *[]){"-h", "-help", "--help", "--helpshort", "--helpfull", NULL}))
            return true;
    return false;
}

static ExitStatus run(Arena *arena, const Tool *tool, Strings given, Diag *diag) {
    Expansion e = {arena, diag};
    if (!expand(&e, given))
        return EXIT_FAILED;
    if (asks_for_help(e.words))
        return print_help(tool);
    for (int i = 0; i < tool->flag_count; i++)
        if (tool->flags[i].text)
            set_flag(&tool->flags[i], tool->flags[i].text, diag);
    for (int i = 0; i < e.words.count; i++)
        if (!take_word(arena, tool, e.words, &i, diag))
            return EXIT_FAILED;
    if (access(tool->input->text, F_OK) == 0)
        return tool->run(arena, diag);
    printf("Input graph file '%s' does not exist!\n", tool->input->text);
    return EXIT_REFUSED;
}

int tool_main(const Tool *tool, int argc, char **argv) {
    Arena *arena = arena_create();
    Diag diag = {0};
    ExitStatus status = run(arena, tool, (Strings){(const char **)argv + 1, argc - 1}, &diag);
    if (status == EXIT_FAILED)
        fprintf(stderr, "%s: error: %s\n", tool->name, diag.last_error);
    arena_free(arena);
    return (int)status;
}
