/* A bundle's explain.json: what became of each node of the model. docs/inspecting.md has its keys.
 */
#ifndef QCC_COMPILER_INSPECT_EXPLANATION_H
#define QCC_COMPILER_INSPECT_EXPLANATION_H

#include "compiler/json.h"
#include "compiler/report.h"

enum { EXPLANATION_VERSION = 1 };

/* The file's text, from the journal of report->graph. NULL if that cannot be scheduled. */
const char *explanation_json(Arena *arena, const Report *report, Diag *diag);

/* lookup.c */
typedef struct {
    const char *path;
    json_t *root; /* the caller releases it, after a failure too */
} Explanation;

bool explanation_read(Arena *arena, const char *folder, Explanation *e, Diag *diag);
/* As journal_find. Refuses an unknown name, offering near ones. */
json_t *explanation_find(Arena *arena, const Explanation *e, const char *name, json_t **tensor,
                         Diag *diag);

#endif
