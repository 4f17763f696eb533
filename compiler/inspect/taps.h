/* Inner tensors of a running bundle, as the model has them: real values, in its order of axes. */
#ifndef QCC_COMPILER_INSPECT_TAPS_H
#define QCC_COMPILER_INSPECT_TAPS_H

#include "compiler/running/runner.h"

/* Adds an output to an open bundle for each name of a node or a tensor. */
bool taps_open(Arena *arena, Runner *runner, Strings names, Diag *diag);
/* Around a run: what it gives goes to the taps' places among `outputs`, and lives in `arena`. */
void taps_begin(Taps *taps, Arena *arena, const Feed *feed, Tensor *outputs);
bool taps_end(const Taps *taps, Diag *diag);
/* These accept NULL. */
int taps_count(const Taps *taps);
void taps_close(Taps *taps);

#endif
