/* Graphs as .qir text and as pictures. */
#ifndef QCC_IR_PRINT_H
#define QCC_IR_PRINT_H

#include "ir/graph.h"

enum { QIR_VERSION = 1 };

/* For reading: large constants and long lists of scales are shown by their size alone. */
void graph_print(const Graph *g, FILE *stream);
/* Everything inline, so qir_parse gives the same graph back. */
const char *graph_text(Arena *arena, const Graph *g);

/* A side file that several .qir files in one folder share, holding each large constant once. */
typedef struct SideFile SideFile;
SideFile *side_file_create(Arena *arena, const char *path);
/* Puts it in place, if it holds anything. The .qir files that name it need this. */
bool side_file_finish(SideFile *side, Diag *diag);
/* With a NULL `side`, large constants go to PATH.data. */
bool graph_write_qir(const Graph *g, const char *path, SideFile *side, Diag *diag);

/* What lies within `radius` edges of some nodes or tensors of the model. No names: everything. */
typedef struct {
    Strings names;
    int radius;
} Focus;

/* DOT text, or the format that Graphviz knows by the path's extension, such as .svg or .png. */
bool graph_write_picture(const Graph *g, const char *path, const char *title, Diag *diag);

#endif
