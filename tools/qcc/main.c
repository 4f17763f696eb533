#include "tools/qcc/command.h"

#include "ir/read_log.h"

#include <errno.h>
#include <string.h>

const Command *const commands[] = {
    &command_compile, &command_run,       &command_eval,    &command_bench,
    &command_test,    &command_calibrate, &command_merge,   &command_export,
    &command_opt,     &command_info,      &command_explain, NULL,
};

static void print_overview(FILE *stream) {
    fputs("qcc compiles a trained model into a fast INT8 C library.\n\n"
          "Usage: qcc COMMAND ...\n\nCommands:\n",
          stream);
    for (int i = 0; commands[i]; i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  qcc info resnet50.onnx\n"
          "  qcc compile resnet50.onnx --calib photos/ --resize 256 --crop 224 \\\n"
          "      --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 -o resnet50/\n"
          "  qcc eval resnet50/ --input val/ --labels val/labels.txt\n"
          "  qcc bench resnet50/ --threads 1\n\n"
          "`qcc COMMAND --help` lists a command's options. In place of a command:\n",
          stream);
    for (const Query *q = queries; q->name; q++)
        fprintf(stream, "  %-13s %-8s  %s\n", q->name, q->value ? q->value : "", q->help);
    fputs("\nExit status: " EXIT_STATUSES "\n", stream);
}

static void print_help(const Command *c) {
    printf("Usage: qcc %s %s %s\n\nqcc %s: %s.\n", c->name, c->operand, c->usage, c->name,
           c->summary);
    options_print(c, stdout);
    printf("\nExamples:\n%s", c->examples);
}

static Outcome print_passes(const Arguments *a, const char *value) {
    (void)a, (void)value;
    for (int i = 0; i < pass_count; i++)
        printf("%-20s %s\n", passes[i].name, passes[i].summary);
    return OUTCOME_DONE;
}

static Outcome print_version(const Arguments *a, const char *value) {
    (void)a, (void)value;
    puts("qcc " QCC_VERSION);
    return OUTCOME_DONE;
}

static Outcome print_man_page(const Arguments *a, const char *value) {
    (void)value;
    man_page_print(a->arena);
    return OUTCOME_DONE;
}

static Outcome print_completion(const Arguments *a, const char *shell) {
    return shell && completion_print(a->arena, shell)
               ? OUTCOME_DONE
               : usage_error(a, "--completion takes bash or zsh");
}

const Query queries[] = {
    {"--version", NULL, "print the version", print_version},
    {"--list-passes", NULL, "name the passes in order", print_passes},
    {"--man", NULL, "print the man page", print_man_page},
    {"--completion", "bash|zsh", "print a shell's completion script", print_completion},
    {0},
};

static Outcome run_command(Arguments *a) {
    if (a->compile.depfile)
        read_log_start();
    for (int i = 0; i < a->option_files.count; i++)
        read_log_add(a->option_files.items[i]);
    return a->command->run(a);
}

static Outcome find_command(Arguments *a, const char *name) {
    Strings names = {0};
    for (int i = 0; commands[i]; i++) {
        if (strcmp(commands[i]->name, name) == 0) {
            a->command = commands[i];
            return OUTCOME_DONE;
        }
        LIST_PUSH(a->arena, &names, commands[i]->name);
    }
    return usage_error(a, "unknown command '%s'%s", name, suggestion(a->arena, name, &names));
}

static Outcome dispatch(Arguments *a, int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return OUTCOME_USAGE;
    }
    a->help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
              strcmp(argv[1], "-h") == 0;
    for (const Query *q = queries; q->name; q++)
        if (strcmp(argv[1], q->name) == 0)
            return q->answer(a, argv[2]);
    if (a->help && argc == 2) {
        print_overview(stdout);
        return OUTCOME_DONE;
    }
    Outcome understood = find_command(a, argv[1 + a->help]);
    if (understood == OUTCOME_DONE && !a->help)
        understood = arguments_parse(a, argc - 2, argv + 2);
    if (understood != OUTCOME_DONE)
        return understood;
    if (a->help) {
        print_help(a->command);
        return OUTCOME_DONE;
    }
    if (a->list_passes)
        return print_passes(a, NULL);
    return a->path ? run_command(a)
                   : usage_error(a, "%s needs %s", a->command->name, a->command->operand);
}

int main(int argc, char **argv) {
    Diag diag = {.stream = stderr};
    Arguments arguments = {arena_create(), &diag, .compile.optimization = 1,
                           .compile.inspection.focus.radius = 3, .bench.seconds = 1};
    Outcome outcome = dispatch(&arguments, argc, argv);
    arena_free(arguments.arena);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        diag_file_error(&diag, "standard output", "cannot write: %s", strerror(errno));
        return OUTCOME_FAILED;
    }
    return (int)outcome;
}
