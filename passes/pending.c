/* TEMPORARY: optional passes that do nothing yet. */
#include "passes/pass.h"

#define PENDING(function)                                                                          \
    bool function(Graph *g, const PassOptions *options) {                                          \
        return g && options;                                                                       \
    }
PENDING(pass_fold_constants)
PENDING(pass_layout)
PENDING(pass_fold_batch_norm)
PENDING(pass_simplify)
PENDING(pass_fuse)
