/* Reads a model of any supported format, recognised by content. */
#ifndef QCC_COMPILER_IMPORT_IMPORT_H
#define QCC_COMPILER_IMPORT_IMPORT_H

#include "ir/graph.h"

typedef struct {
    Strings inputs, outputs; /* names of tensors to cut the model at; empty for its own */
    Strings input_shapes;    /* each as in "x=1x3x32xW"; "NAME=" may be left off for a sole input */
} ImportOptions;

typedef struct {
    const char *op;
    int count;
} OpCount;

typedef struct {
    Graph *graph;        /* verified; may hold opaque nodes */
    const char *format;  /* "onnx", "paddle", "tensorflow" or "qir" */
    const char *detail;  /* for people, as in "opset 17, from pytorch 2.4"; may be empty */
    const char *missing; /* NULL, or which weights are absent: filler stands in, for looking only */
    Strings files;       /* every file that was read */
    LIST(OpCount) source_ops; /* the model's own operators, by name */
} Model;

bool import_model(Arena *arena, const char *path, const ImportOptions *options, Model *model,
                  Diag *diag);
/* False if the graph has opaque nodes, after naming all their operators at once, and the --outputs
 * cut that would avoid them. */
bool import_check_supported(const Graph *g, Diag *diag);

#endif
