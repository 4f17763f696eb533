/* Puts a set of files into a folder so that, whenever the process stops, their names give either
 * all the earlier files or all the new ones. Nothing else in the folder is touched. */
#ifndef QCC_CODEGEN_PUBLISH_H
#define QCC_CODEGEN_PUBLISH_H

#include "ir/arena.h"
#include "ir/diag.h"

/* No file may take this name. */
#define PUBLISH_STAGING ".qcc-staging"

typedef struct {
    Arena *arena;
    Diag *diag;
    /* Each may lie in a subfolder, one deep. Where the file system has no links, the files are
     * replaced one by one in this order. */
    Strings names;
    int written; /* that many of them come first; the rest are removed */
    /* False, with errno set, after a failure other than the stream's own. */
    bool (*write)(const void *context, int index, FILE *out);
    /* Runs once the files are in a folder that existed, before another process gets its turn. */
    void (*tidy)(const void *context, const char *folder, Diag *diag);
    const void *context;
} Publication;

/* Makes the folder, and those above it, if need be. */
bool publish(const Publication *p, const char *folder);

#endif
