/* A rule for Make and Ninja that names all that was read to make a file. */
#ifndef QCC_COMPILER_DEPFILE_H
#define QCC_COMPILER_DEPFILE_H

#include "ir/file.h"

/* Says that `target` depends on the paths of the read log. It may make the folder `path`.links. */
bool depfile_write(Arena *arena, const char *path, const char *target, Diag *diag);

#endif
