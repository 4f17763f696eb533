/* The file that pins layers to a precision; docs/mixed-precision.md gives its form. */
#ifndef QCC_COMPILER_PRECISION_OVERRIDES_H
#define QCC_COMPILER_PRECISION_OVERRIDES_H

#include "ir/graph.h"

typedef enum { PIN_NONE, PIN_INT8, PIN_FLOAT, PIN_FLOAT_RESULT, PIN_COUNT } PinKind;

typedef struct {
    PinKind kind;
    const char *pattern;
    int line;
} Pin;

typedef struct {
    const char *path;
    LIST(Pin) pins;
} Overrides;

bool overrides_read(Arena *arena, const char *path, Overrides *out, Diag *diag);
/* Gives the nodes that are pinned to float their reasons. Returns, by node id, whether a line
 * applies; NULL after an error, as when a line matches nothing. */
const bool *overrides_apply(Arena *arena, const Overrides *overrides, Graph *g);
/* Fails if a line matches nothing, or pins to INT8 a layer that has a reason to stay float. */
bool overrides_check(Arena *arena, const Overrides *overrides, const Graph *planned);

#endif
