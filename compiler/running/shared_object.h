/* Builds a bundle's C file with the system's compiler and loads it. */
#ifndef QCC_COMPILER_RUNNING_SHARED_OBJECT_H
#define QCC_COMPILER_RUNNING_SHARED_OBJECT_H

#include "ir/file.h"

/* A handle for dlsym and dlclose, or NULL. The object's kernels resolve against the runtime that
 * this executable exports. It leaves no file behind. */
void *shared_object_load(Arena *arena, const char *source, Diag *diag);
/* Makes the CUDA kernels available to the objects loaded later, for as long as the process lives.
 * They are a module, so that qcc itself needs no CUDA library. */
bool shared_object_load_cuda(Arena *arena, const char *bundle, Diag *diag);
/* Whether that module was built. */
bool shared_object_has_cuda(Arena *arena);

#endif
