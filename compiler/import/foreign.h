#ifndef QCC_COMPILER_IMPORT_FOREIGN_H
#define QCC_COMPILER_IMPORT_FOREIGN_H

#include "ir/file.h"

/* Says what a file or folder that no format reads seems to be, and the way out. Returns false. */
bool foreign_explain(Arena *arena, const char *path, Bytes start, Diag *diag);

#endif
