/* Writes what a run gives as OUT/<output>.npy and OUT/index.json. */
#ifndef QCC_COMPILER_RUNNING_OUTPUTS_H
#define QCC_COMPILER_RUNNING_OUTPUTS_H

#include "compiler/running/runner.h"

typedef struct OutputWriter OutputWriter;

/* Results wait on disk, out of sight, until the commit. */
OutputWriter *outputs_open(Arena *arena, const Runner *runner, const char *folder, Diag *diag);
bool outputs_add(OutputWriter *writer, const Result *result);
/* Replaces the earlier results in one step. Lists the files on `summary` unless that is NULL. */
bool outputs_commit(OutputWriter *writer, FILE *summary);
/* Without a commit, leaves the folder as it was. Accepts NULL. */
void outputs_close(OutputWriter *writer);

#endif
