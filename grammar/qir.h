/* .qir, the text form of a graph; docs/ir.md describes it. */
#ifndef QCC_GRAMMAR_QIR_H
#define QCC_GRAMMAR_QIR_H

#include "ir/file.h"
#include "ir/graph.h"

/* Whether the start of a file is that of a .qir file. */
bool qir_recognise(Bytes bytes);
/* Each returns a verified graph, or NULL. */
Graph *qir_read(Arena *arena, const char *path, Diag *diag);
/* `folder` is where side files are found; NULL if there are none. */
Graph *qir_parse(Arena *arena, const char *text, const char *folder, Diag *diag);

#endif
