/* Writes a graph as a bundle: NAME.h, NAME.c, NAME.weights, report.json and build glue. */
#ifndef QCC_CODEGEN_BUNDLE_H
#define QCC_CODEGEN_BUNDLE_H

#include "ir/graph.h"

typedef struct {
    const char *folder;
    const char *name;    /* a C identifier: NAME.c defines `const QccProgram NAME_program` */
    const char *report;  /* the text of report.json */
    DimBindings typical; /* the values of symbols to pack weights for; others get a guess */
} BundleOptions;

/* The same graph gives the same bytes. The bundle appears whole or not at all, and other files in
 * the folder survive. */
bool bundle_write(const Graph *g, const BundleOptions *options, Diag *diag);

#endif
