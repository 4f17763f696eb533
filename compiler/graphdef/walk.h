/* The nodes that a GraphDef's outputs need, by data or control edges. */
#ifndef QCC_COMPILER_GRAPHDEF_WALK_H
#define QCC_COMPILER_GRAPHDEF_WALK_H

#include "compiler/graphdef/graphdef.h"

typedef struct Visit {
    NodeDef *node;
    struct Visit *reader; /* by which it was first reached; NULL for an output */
    int input;            /* of that reader */
    int level;            /* the number of readers above it */
    int uses;             /* edges that lead to it, and one for being an output */
    int loops;            /* how many while loops its results are inside */
    bool later_ports;     /* whether a result other than the first is read */
    int inputs_seen;
    bool finished;
} Visit;

typedef struct {
    LIST(Visit *) entered, finished; /* each node before its inputs, and after them */
    Map by_name;
    const NodeDef *cycle; /* a node that depends on itself other than through a loop, or NULL */
} Walk;

/* Depth first, with inputs in order. The edges that close a while loop are followed last. */
Walk walk_from(const GraphDef *g, Strings outputs);
/* The visit to what makes an input. */
Visit *walk_producer(const GraphDef *g, const Walk *walk, const NodeDef *node, int input);

/* Drops the nodes that the outputs do not need, and keeps the order of the others. */
void graphdef_prune(GraphDef *g, Strings outputs);

#endif
