/* The system's C compiler, and the runtime that lies beside this program. */
#ifndef QCC_COMPILER_TOOLCHAIN_H
#define QCC_COMPILER_TOOLCHAIN_H

#include "ir/file.h"

/* This executable; empty if that cannot be told. */
const char *toolchain_self(Arena *arena);
/* PREFIX/`name`, for the executable PREFIX/bin/qcc. */
const char *toolchain_path(Arena *arena, const char *name);
/* A new folder under $TMPDIR, for the caller to remove; NULL on failure. */
const char *toolchain_make_scratch(Arena *arena, Diag *diag);
/* Runs $CC to make a shared object, with the runtime's headers and then `arguments`. A failure is
 * reported against the file `subject`, followed by `advice`. */
bool toolchain_build(Arena *arena, Strings arguments, const char *subject, const char *advice,
                     Diag *diag);

#endif
