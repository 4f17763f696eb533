/* Writes DOT, and pictures of it through Graphviz. It knows nothing of the IR. */
#ifndef QCC_IR_DOT_H
#define QCC_IR_DOT_H

#include "ir/arena.h"
#include "ir/diag.h"

typedef struct {
    Arena *arena;
    const char *name; /* of the digraph: a plain identifier */
    Strings statements;
} Dot;

/* Any bytes as a node's quoted name. Different texts give different names. */
const char *dot_name(Arena *arena, const char *text);
/* Any bytes as a quoted label of one line, which is cut if it is long. */
const char *dot_label(Arena *arena, const char *text);
/* For use inside label=<...>, and cut likewise. `escaped` has been through escaped_text. */
const char *dot_markup(Arena *arena, const char *escaped);

/* One statement, without its semicolon. Text from a model goes through the functions above. */
void dot_add(Dot *dot, const char *format, ...) DIAG_FORMAT(2);

/* Each file appears whole or not at all. */
bool dot_write_text(const Dot *dot, const char *path, Diag *diag);
/* As text for .dot, .gv or no extension; else in the format that Graphviz knows by it. */
bool dot_write(const Dot *dot, const char *path, Diag *diag);
/* The picture as SVG text in the arena. NULL on failure, which is reported against `path`. */
const char *dot_svg(const Dot *dot, const char *path, Diag *diag);

#endif
