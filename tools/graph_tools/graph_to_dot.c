/* Stands in for the graph_to_dot of TensorFlow 1. */
#include "compiler/graphdef/outline.h"
#include "ir/file.h"
#include "tools/graph_tools/flags.h"

enum { GRAPH, INPUT_BINARY, DOT_OUTPUT };

static Flag flags[] = {
    [GRAPH] = {"graph", FLAG_TEXT, "", "a GraphDef, an ONNX or Paddle model, or a .qir file"},
    [INPUT_BINARY] = {"input_binary", FLAG_BOOL, "true", "whether a GraphDef is binary, not text"},
    [DOT_OUTPUT] = {"dot_output", FLAG_TEXT, "",
                    "the file to write: a picture if it ends in .svg or .png, else DOT"},
};

static ExitStatus run(Arena *arena, Diag *diag) {
    const char *path = flags[DOT_OUTPUT].text;
    if (!*path) {
        diag_error(diag, "--dot_output must name the file to write");
        return EXIT_FAILED;
    }
    Dot dot = {arena, "graphname"};
    diag->file = flags[GRAPH].text;
    if (!outline_model(&dot, flags[GRAPH].text, flags[INPUT_BINARY].number != 0, diag))
        return EXIT_FAILED;
    bool picture = path_has_extension(path, ".svg") || path_has_extension(path, ".png");
    if (!(picture ? dot_write : dot_write_text)(&dot, path, diag))
        return EXIT_FAILED;
    printf("Created DOT file '%s'.\n", path);
    return EXIT_DONE;
}

int main(int argc, char **argv) {
    const Tool tool = {"graph_to_dot", "Draws a model's nodes and edges.",
                       flags,          COUNT(flags),
                       &flags[GRAPH],  run};
    return tool_main(&tool, argc, argv);
}
