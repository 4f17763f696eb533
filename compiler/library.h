/* A bundle with libNAME.so in it: the model, its weights and the runtime behind <qcc/library.h>. */
#ifndef QCC_COMPILER_LIBRARY_H
#define QCC_COMPILER_LIBRARY_H

#include "codegen/bundle.h"

/* Whether the runtime to link is there, so that a compile can fail before the slow part. */
bool library_can_build(Arena *arena, Target target, Diag *diag);
/* As bundle_write, for options with `has_library`. */
bool library_write_bundle(Arena *arena, const Graph *g, const BundleOptions *options, Diag *diag);

#endif
