/* Stands in for the quantize_graph of TensorFlow 1, whose checks it makes in the same order. */
#include "compiler/graphdef/modes.h"
#include "compiler/graphdef/walk.h"
#include "tools/graph_tools/flags.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    INPUT,
    OUTPUT,
    OUTPUT_NODE_NAMES,
    MODE,
    BITDEPTH,
    STRIP,
    QUANTIZED_INPUT,
    INPUT_MIN,
    INPUT_MAX,
    FALLBACK_MIN,
    FALLBACK_MAX,
    PRINT_NODES,
    TEST_INPUT_DIMS,
};

static Flag flags[] = {
    [INPUT] = {"input", FLAG_TEXT, "", "the binary GraphDef to read"},
    [OUTPUT] = {"output", FLAG_TEXT, "", "the binary GraphDef to write"},
    [OUTPUT_NODE_NAMES] = {"output_node_names", FLAG_TEXT, "", "names of nodes, between commas"},
    [MODE] = {"mode", FLAG_TEXT, "round", "eightbit, weights, weights_rounded, round or quantize"},
    [BITDEPTH] = {"bitdepth", FLAG_INTEGER, "8", "the bits that round and weights_rounded keep"},
    [STRIP] = {"strip_redundant_quantization", FLAG_BOOL, "true",
               "eightbit: stay in 8 bits from one operator to the next"},
    [QUANTIZED_INPUT] = {"quantized_input", FLAG_BOOL, "false",
                         "eightbit: the float placeholders are fed quint8"},
    [INPUT_MIN] = {"quantized_input_min", FLAG_REAL, "0", "what an input of 0 stands for"},
    [INPUT_MAX] = {"quantized_input_max", FLAG_REAL, "1", "what an input of 255 stands for"},
    [FALLBACK_MIN] = {"quantized_fallback_min", FLAG_REAL, NULL,
                      "eightbit: a fixed range for the steps from 32 to 8 bits"},
    [FALLBACK_MAX] = {"quantized_fallback_max", FLAG_REAL, NULL, "the other end of that range"},
    [PRINT_NODES] = {"print_nodes", FLAG_BOOL, "false", "list the nodes that the outputs need"},
    [TEST_INPUT_DIMS] = {"test_input_dims", FLAG_TEXT, "1,224,224,3", "has no effect"},
};

typedef struct {
    const char *name;
    RewriteMode *rewrite;
} Mode;

static const Mode modes[] = {
    {"round", rewrite_round},
    {"quantize", rewrite_quantize},
    {"eightbit", rewrite_eightbit},
    {"weights", rewrite_weights},
    {"test", NULL},
    {"weights_rounded", rewrite_weights_rounded},
};

static ExitStatus refuse_mode(void) {
    printf("mode is '%s', not in ", flags[MODE].text);
    for (int i = 0; i < COUNT(modes); i++)
        printf("%s%s", modes[i].name, i + 1 < COUNT(modes) ? ", " : ".\n");
    return EXIT_REFUSED;
}

static bool check_acyclic(const GraphDef *g) {
    Strings all = {0};
    for (int i = 0; i < g->nodes.count; i++)
        LIST_PUSH(g->arena, &all, g->nodes.items[i]->name);
    const NodeDef *cycle = walk_from(g, all).cycle;
    return !cycle || diag_error(g->diag, "the node '%s' depends on itself", cycle->name);
}

/* As Python prints it: the fewest digits that read back, and at least one after the point. */
static const char *python_float(Arena *arena, double x) {
    int decimals = 0;
    const char *text = arena_printf(arena, "%.0e", x);
    if (!isfinite(x))
        return text;
    while (strtod(text, NULL) != x)
        text = arena_printf(arena, "%.*e", ++decimals, x);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        return text;
    return arena_printf(arena, "%.*f", decimals > exponent ? decimals - exponent : 1, x);
}

/* `ends` are the flags for the least and the greatest value. */
static bool take_range(const GraphDef *g, const Mode *mode, const char *name, const Flag *ends,
                       const TfRange **range) {
    double low = ends[0].number, high = ends[1].number;
    if (!(low >= -FLT_MAX && low < high && high <= FLT_MAX))
        return diag_file_error(g->diag, NULL, "Invalid %s: [%s,%s]", name,
                               python_float(g->arena, low), python_float(g->arena, high));
    if (mode->rewrite != rewrite_eightbit)
        return diag_file_error(g->diag, NULL, "%s can only be specified in eightbit mode", name);
    *range = arena_copy(g->arena, &(TfRange){(float)low, (float)high}, sizeof(TfRange));
    return true;
}

static bool take_ranges(const GraphDef *g, const Mode *mode, RewriteOptions *options) {
    if (!flags[FALLBACK_MIN].text != !flags[FALLBACK_MAX].text)
        return diag_file_error(g->diag, NULL,
                               "give both --quantized_fallback_min and --quantized_fallback_max");
    if (flags[QUANTIZED_INPUT].number != 0 &&
        !take_range(g, mode, "quantized_input_range", &flags[INPUT_MIN], &options->input_range))
        return false;
    if (flags[FALLBACK_MIN].text && !take_range(g, mode, "fallback_quantization_range",
                                                &flags[FALLBACK_MIN], &options->fallback_range))
        return false;
    if (flags[FALLBACK_MIN].number > 0)
        fputs("quantize_graph: warning: TensorFlow's Requantize fails on a range that starts "
              "above 0\n",
              stderr);
    return true;
}

static bool take_outputs(const GraphDef *g, Strings *outputs) {
    for (char *rest = arena_strdup(g->arena, flags[OUTPUT_NODE_NAMES].text); rest;) {
        const char *name = strsep(&rest, ",");
        if (!map_get(&g->by_name, name)) {
            diag_error(g->diag, "the output node '%s' is not in the graph", name);
            diag_note(g->diag, "--output_node_names takes names between commas, without spaces or "
                               "ports; `qcc info` lists the likely ones");
            return false;
        }
        LIST_PUSH(g->arena, outputs, name);
    }
    return true;
}

static void print_nodes(const GraphDef *g, Strings outputs) {
    Walk walk = walk_from(g, outputs);
    for (int i = 0; i < walk.entered.count; i++) {
        const Visit *visit = walk.entered.items[i];
        printf("%*s%s:%s\n", visit->level, "", visit->node->op, visit->node->name);
    }
}

static bool rewrite(Arena *arena, const Mode *mode, Diag *diag) {
    if (!mode->rewrite)
        return diag_error(diag, "Bad mode - test. It rewrites nothing; to compare a rewritten "
                                "graph with the original, use `qcc eval`");
    diag->file = flags[INPUT].text;
    RewriteOptions options = {.bit_depth = (int)flags[BITDEPTH].number,
                              .strip_pairs = flags[STRIP].number != 0,
                              .remarks = stdout,
                              .warnings = stderr};
    const Tf__Graph *stored = tf_read_graph(arena, flags[INPUT].text, true, diag);
    GraphDef g;
    if (!stored || !graphdef_open(arena, stored, &g, diag) || !check_acyclic(&g) ||
        !take_ranges(&g, mode, &options) || !take_outputs(&g, &options.outputs))
        return false;
    if (flags[PRINT_NODES].number != 0)
        print_nodes(&g, options.outputs);
    if (!mode->rewrite(&g, &options))
        return false;
    return *flags[OUTPUT].text
               ? graphdef_write(&g, stored, flags[OUTPUT].text)
               : diag_file_error(diag, NULL, "--output must name the file to write");
}

static ExitStatus run(Arena *arena, Diag *diag) {
    for (int i = 0; i < COUNT(modes); i++)
        if (strcmp(modes[i].name, flags[MODE].text) == 0)
            return rewrite(arena, &modes[i], diag) ? EXIT_DONE : EXIT_FAILED;
    return refuse_mode();
}

int main(int argc, char **argv) {
    const Tool tool = {"quantize_graph",
                       "Rewrites a frozen TensorFlow graph to use fewer bits.",
                       flags,
                       COUNT(flags),
                       &flags[INPUT],
                       run};
    return tool_main(&tool, argc, argv);
}
