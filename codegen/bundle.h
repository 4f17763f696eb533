/* Writes a graph as a bundle: NAME.h, NAME.c, NAME.weights, two JSON files and build glue. */
#ifndef QCC_CODEGEN_BUNDLE_H
#define QCC_CODEGEN_BUNDLE_H

#include "codegen/target.h"
#include "ir/file.h"
#include "ir/graph.h"
#include "qcc/frame.h"

typedef struct {
    const char *folder;
    const char *name;          /* a C identifier: NAME.c defines `const QccProgram NAME_program` */
    const char *report;        /* the text of report.json */
    DimBindings typical;       /* the values of symbols to pack weights for; others get a guess */
    const char *explanation;   /* the text of explain.json */
    const QccFraming *framing; /* becomes NAME_framing; may be NULL */
    Target target;
    bool embeds_weights;
    bool has_library;
    Bytes library; /* becomes libNAME.so; bundle_can_write does not need it */
} BundleOptions;

/* The same graph gives the same bytes. The bundle appears whole or not at all, and other files in
 * the folder survive. A folder holds one bundle: an earlier one is replaced, whatever its name. */
bool bundle_write(const Graph *g, const BundleOptions *options, Diag *diag);

/* Whether a bundle of this name would clash with a C header or with the runtime. */
bool bundle_name_is_taken(const char *name);
/* Whether the name is good and no file of the user's is in the way, so that a compile can fail
 * before the slow part. bundle_write checks this too. */
bool bundle_can_write(const BundleOptions *options, Diag *diag);
const char *bundle_library_name(Arena *arena, const char *name);

#endif
