/* TEMPORARY: optional passes that do nothing yet. */
#include "passes/pass.h"

#define PENDING(function)                                                                          \
    bool function(Graph *g, const PassOptions *options) {                                          \
        return g && options;                                                                       \
    }
PENDING(pass_simplify)
