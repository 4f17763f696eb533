/* qcc --completion SHELL: a completion script, from the tables of commands and options. */
#include "tools/qcc/options.h"

#include <string.h>

#define FOR_EACH_OPTION(o, command)                                                                \
    for (const Option *o = option_table; (o)->name; (o)++)                                         \
        if ((o)->help && (o)->commands & (command)->bit)

static void print_words(Strings words) {
    for (int i = 0; i < words.count; i++)
        printf("%s%s", i ? " " : "", words.items[i]);
}

static void print_bash_command(Arena *arena, const Command *c) {
    printf("    %s)\n        case $previous in\n", c->name);
    FOR_EACH_OPTION(o, c) {
        if (!o->value)
            continue;
        printf("        %s) words='", o->name);
        print_words(option_choices(arena, o));
        printf("'%s ;;\n", option_takes_path(o) ? " paths=1" : "");
    }
    fputs("        *) [[ $current == -* ]] && words='", stdout);
    FOR_EACH_OPTION(o, c) {
        printf(" %s", o->name);
    }
    puts("' || paths=1 ;;\n        esac ;;");
}

static void print_bash(Arena *arena) {
    puts("# Written by qcc --completion bash.\n"
         "_qcc() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
         "    local command=${COMP_WORDS[1]} words='' paths=''\n"
         "    # Bash splits --option=value into three words.\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ $current == = ]] && current=''\n"
         "    ((COMP_CWORD == 1)) && command=help\n"
         "    case $command in");
    fputs("    help) words='", stdout);
    for (const Command *const *c = commands; *c; c++)
        printf(" %s", (*c)->name);
    for (const Query *q = queries; q->name; q++)
        printf(" %s", q->name);
    puts("' ;;");
    for (const Command *const *c = commands; *c; c++)
        print_bash_command(arena, *c);
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "    if [[ $paths ]]; then\n"
         "        compopt -o filenames 2>/dev/null\n"
         "        mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen -f -- \"$current\")\n"
         "    fi\n"
         "}\n"
         "complete -F _qcc qcc");
}

/* Prints a part of a specification, which stands between single quotes. */
static void print_zsh_text(const char *text) {
    for (const char *c = text; *c; c++)
        if (*c == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *c) ? "\\" : "", *c);
}

static void print_zsh_option(Arena *arena, const Option *o) {
    printf("        '*%s%s[", o->name, o->value && o->name[1] == '-' ? "=" : "");
    print_zsh_text(o->help);
    putchar(']');
    if (o->value) {
        putchar(':');
        print_zsh_text(o->value);
        Strings choices = option_choices(arena, o);
        fputs(option_takes_path(o) ? ":_files" : choices.count ? ":(" : ": ", stdout);
        if (!option_takes_path(o) && choices.count) {
            print_words(choices);
            putchar(')');
        }
    }
    puts("' \\");
}

static void print_zsh_choice(const char *name, const char *meaning) {
    printf("        '%s:", name);
    print_zsh_text(meaning);
    puts("'");
}

static void print_zsh(Arena *arena) {
    puts("#compdef qcc\n# Written by qcc --completion zsh.\nif ((CURRENT == 2)); then\n"
         "    local -a choices=(");
    for (const Command *const *c = commands; *c; c++)
        print_zsh_choice((*c)->name, (*c)->summary);
    for (const Query *q = queries; q->name; q++)
        print_zsh_choice(q->name, q->help);
    puts("    )\n    _describe command choices\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (const Command *const *c = commands; *c; c++) {
        printf("%s)\n    _arguments \\\n", (*c)->name);
        FOR_EACH_OPTION(o, *c) {
            print_zsh_option(arena, o);
        }
        printf("        '*:%s:_files' ;;\n", (*c)->operand);
    }
    puts("esac");
}

bool completion_print(Arena *arena, const char *shell) {
    if (strcmp(shell, "bash") == 0)
        print_bash(arena);
    else if (strcmp(shell, "zsh") == 0)
        print_zsh(arena);
    else
        return false;
    return true;
}
