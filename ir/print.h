/* Graphs as .qir text. */
#ifndef QCC_IR_PRINT_H
#define QCC_IR_PRINT_H

#include "ir/graph.h"
#include "ir/side_file.h"

enum { QIR_VERSION = 1 };

/* For reading: large constants and long lists of scales are shown by their size alone. */
void graph_print(const Graph *g, FILE *stream);
/* Everything inline, so qir_parse gives the same graph back. */
const char *graph_text(Arena *arena, const Graph *g);
/* With a NULL `side`, large constants go to PATH.data. */
bool graph_write_qir(const Graph *g, const char *path, SideFile *side, Diag *diag);

#endif
