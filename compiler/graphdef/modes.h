/* The rewrites of quantize_graph; docs/quantize-graph.md describes them. */
#ifndef QCC_COMPILER_GRAPHDEF_MODES_H
#define QCC_COMPILER_GRAPHDEF_MODES_H

#include "compiler/graphdef/constants.h"

typedef struct {
    Strings outputs; /* names of nodes, all in the graph */
    int bit_depth;
    bool strip_pairs;
    const TfRange *input_range, *fallback_range; /* NULL if not given */
    FILE *remarks;                               /* on the pairs that stay */
    FILE *warnings;
} RewriteOptions;

/* A mode needs a graph without cycles other than while loops. If it fails, the graph is spoiled. */
typedef bool RewriteMode(GraphDef *g, const RewriteOptions *options);

/* weights.c */
RewriteMode rewrite_weights, rewrite_weights_rounded;
/* simulate.c */
RewriteMode rewrite_round, rewrite_quantize;
/* eightbit.c */
RewriteMode rewrite_eightbit;

/* bypass.c: both only move edges, and leave the nodes for pruning. */

/* Past CheckNumerics and Identity nodes, other than the outputs. */
void bypass_training_nodes(GraphDef *g, Strings outputs);
/* Past each Dequantize whose result is quantized again with its own extremes. */
void bypass_redundant_pairs(GraphDef *g, FILE *remarks);

#endif
