/* Builds a bundle's C file with the system's compiler and loads it. */
#ifndef QCC_COMPILER_RUNNING_SHARED_OBJECT_H
#define QCC_COMPILER_RUNNING_SHARED_OBJECT_H

#include "ir/file.h"

/* A handle for dlsym and dlclose, or NULL. The object's kernels resolve against the runtime that
 * this executable exports. It leaves no file behind. */
void *shared_object_load(Arena *arena, const char *source, Diag *diag);

#endif
