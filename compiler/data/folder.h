/* What a folder holds. */
#ifndef QCC_COMPILER_DATA_FOLDER_H
#define QCC_COMPILER_DATA_FOLDER_H

#include "ir/file.h"

/* Paths in byte order of their names, without dot files and READMEs. */
bool folder_list(Arena *arena, const char *folder, Strings *paths, Diag *diag);

#endif
