#ifndef QCC_COMPILER_IMPORT_FOREIGN_H
#define QCC_COMPILER_IMPORT_FOREIGN_H

#include "ir/file.h"

/* The first 4 KiB, by which formats are told apart. Empty for a folder. */
bool foreign_read_start(Arena *arena, const char *path, Bytes *start, Diag *diag);
/* Says what a file or folder that no format reads seems to be, and the way out. Returns false. */
bool foreign_explain(Arena *arena, const char *path, Bytes start, Diag *diag);

#endif
