/* Reads a command line by the table of options. */
#include "tools/qcc/options.h"

#include "passes/quantize/methods.h"

#include <string.h>

static const Option *find_option(const Arguments *a, const char *name) {
    Strings known = {0};
    bool of_another = false;
    for (const Option *o = option_table; o->name; o++) {
        bool applies = o->set && o->commands & a->command->bit, same = strcmp(o->name, name) == 0;
        if (applies && same)
            return o;
        if (applies)
            LIST_PUSH(a->arena, &known, o->name);
        of_another |= same;
    }
    usage_error(a, "%s option '%s'%s",
                of_another ? arena_printf(a->arena, "%s takes no", a->command->name) : "unknown",
                name, suggestion(a->arena, name, &known));
    return NULL;
}

/* Takes argv[*at] and, where it is the option's value, the word after it. */
static bool parse_option(Arguments *a, int argc, char **argv, int *at, Options *given) {
    const char *word = argv[*at], *value = strchr(word, '=');
    const Option *o = find_option(a, arena_strndup(a->arena, word, strcspn(word, "=")));
    if (!o)
        return false;
    LIST_PUSH(a->arena, given, o);
    if (value)
        value++;
    else if (o->value && *at + 1 < argc && strncmp(argv[*at + 1], "--", 2) != 0 &&
             strcmp(argv[*at + 1], "-o") != 0)
        value = argv[++*at];
    const char *expected = NULL;
    if (!value != !o->value)
        usage_error(a, "%s %s%s", o->name,
                    value ? "takes no value" : "needs a value: ", value ? "" : o->value);
    else if ((expected = o->set(a, o, value)))
        usage_error(a, "%s takes %s, not '%s'", o->name, expected, value);
    return !value == !o->value && !expected;
}

static bool parse_words(Arguments *a, int argc, char **argv, Options *given) {
    bool options_ended = false;
    for (int i = 0; i < argc && !a->help; i++) {
        if (!options_ended && strcmp(argv[i], "--") == 0) {
            options_ended = true;
        } else if (!options_ended && argv[i][0] == '-' && argv[i][1]) {
            if (!parse_option(a, argc, argv, &i, given))
                return false;
        } else if (a->path && a->command->bit == EXPLAIN) {
            if (a->node) {
                usage_error(a, "explain takes one NODE, but got '%s' and '%s'", a->node, argv[i]);
                return false;
            }
            a->node = argv[i];
        } else if (a->path && !strstr(a->command->operand, "...")) {
            const char *advice = "; an option's value is one word: join numbers with commas, and "
                                 "give many files as their folder";
            usage_error(a, "%s takes one %s, but got '%s' and '%s'%s", a->command->name,
                        a->command->operand, a->path, argv[i], given->count ? advice : "");
            return false;
        } else {
            a->path = argv[i];
            LIST_PUSH(a->arena, &a->operands, argv[i]);
        }
    }
    return true;
}

/* Many models' pages give these for pixels of 0 to 255, and the SQNR would not show the slip. */
static void warn_of_scale(const Arguments *a, const char *option, const ChannelValues *values) {
    if (values->count && values->items[0] > 2)
        diag_warning(a->diag, "%s is for pixels from 0 to 1: in place of %g, did you mean %g/255?",
                     option, values->items[0], values->items[0]);
}

Outcome arguments_parse(Arguments *a, int argc, char **argv) {
    Options settled = {0};
    if (!parse_words(a, argc, argv, &settled))
        return OUTCOME_USAGE;
    for (int i = a->option_files.count - 1; i >= 0 && !a->help; i--)
        if (!options_file_apply(a, a->option_files.items[i], &settled))
            return OUTCOME_FAILED;
    if (a->compile.depfile_target && !a->compile.depfile)
        return usage_error(a, "--depfile-target goes with --depfile FILE");
    Recipe *recipe = &a->compile.recipe;
    const RangeMethod *by_percentile = range_method_find("percentile");
    recipe->method = recipe->percentile > 0 && !recipe->method ? by_percentile : recipe->method;
    if (recipe->percentile > 0 && recipe->method != by_percentile)
        return usage_error(a, "--percentile goes with --ranges percentile, not %s",
                           recipe->method->name);
    warn_of_scale(a, "--mean", &a->preprocess.mean);
    warn_of_scale(a, "--std", &a->preprocess.std);
    a->compile.model = a->path;
    a->compile.threads = (int)a->threads;
    a->compile.inspection.out = stdout;
    a->data.batch = a->bench.batch = (int)a->batch;
    a->data.preprocess = a->bench.preprocess = &a->preprocess;
    a->bench.runs = (int)a->runs;
    a->scoring.boxes = (BoxUnits)a->boxes;
    a->scoring.partial = a->data.max_samples > 0;
    return OUTCOME_DONE;
}
