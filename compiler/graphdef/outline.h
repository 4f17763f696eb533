/* A model's own nodes and edges as DOT, with nothing imported or checked. */
#ifndef QCC_COMPILER_GRAPHDEF_OUTLINE_H
#define QCC_COMPILER_GRAPHDEF_OUTLINE_H

#include "ir/dot.h"

/* A file that is in none of qcc's other formats is read as a GraphDef, in binary or as text. */
bool outline_model(Dot *dot, const char *path, bool binary, Diag *diag);

#endif
