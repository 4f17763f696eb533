/* Finding a node of the model by what a user typed. */
#ifndef QCC_COMPILER_INSPECT_NAMES_H
#define QCC_COMPILER_INSPECT_NAMES_H

#include "ir/scene.h"

/* Reports against `file` that nothing is called `name`, and offers the nearest of `known`. Returns
 * false. */
bool names_refuse(Arena *arena, const char *file, const char *name, Strings known, Diag *diag);
/* Whether the graph, as imported from `model`, has all that the focus names. */
bool names_check_focus(Graph *g, const char *model, const Focus *focus);

#endif
