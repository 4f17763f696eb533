#include "tools/qcc/command.h"

#include <errno.h>
#include <string.h>

static const Command *const commands[] = {
    &command_compile, &command_run,       &command_eval,    &command_bench,
    &command_test,    &command_calibrate, &command_merge,   &command_export,
    &command_opt,     &command_info,      &command_explain,
};

static void print_overview(FILE *stream) {
    fputs("qcc compiles a trained model into a fast INT8 C library.\n\n"
          "Usage: qcc COMMAND ...\n\nCommands:\n",
          stream);
    for (int i = 0; i < COUNT(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  qcc info resnet50.onnx\n"
          "  qcc compile resnet50.onnx --calib photos/ --resize 256 --crop 224 \\\n"
          "      --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 -o resnet50/\n"
          "  qcc eval resnet50/ --input val/ --labels val/labels.txt\n"
          "  qcc bench resnet50/ --threads 1\n\n"
          "`qcc COMMAND --help` lists a command's options, and `qcc --version` gives the version.\n"
          "Exit status: 0 done, 1 bad input or failure, 2 wrong usage, 3 a gate missed.\n",
          stream);
}

static void print_help(const Command *c) {
    printf("Usage: qcc %s %s %s\n\nqcc %s: %s.\n", c->name, c->operand, c->usage, c->name,
           c->summary);
    options_print(c, stdout);
    printf("\nExamples:\n%s", c->examples);
}

static void print_passes(void) {
    for (int i = 0; i < pass_count; i++)
        printf("%-20s %s\n", passes[i].name, passes[i].summary);
}

static Outcome find_command(Arguments *a, const char *name) {
    Strings names = {0};
    for (int i = 0; i < COUNT(commands); i++) {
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
    a->list_passes = strcmp(argv[1], "--list-passes") == 0;
    if (strcmp(argv[1], "--version") == 0) {
        puts("qcc " QCC_VERSION);
        return OUTCOME_DONE;
    }
    if (a->help && argc == 2) {
        print_overview(stdout);
        return OUTCOME_DONE;
    }
    Outcome found = a->list_passes ? OUTCOME_DONE : find_command(a, argv[1 + a->help]);
    if (found != OUTCOME_DONE)
        return found;
    if (!a->help && !a->list_passes && !arguments_parse(a, argc - 2, argv + 2))
        return OUTCOME_USAGE;
    if (a->help)
        print_help(a->command);
    else if (a->list_passes)
        print_passes();
    else if (!a->path)
        return usage_error(a, "%s needs %s", a->command->name, a->command->operand);
    else
        return a->command->run(a);
    return OUTCOME_DONE;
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
