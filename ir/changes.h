/* What a pass did to a graph, found by comparing it with an earlier copy. */
#ifndef QCC_IR_CHANGES_H
#define QCC_IR_CHANGES_H

#include "ir/graph.h"

typedef enum {
    CHANGE_NONE,
    CHANGE_SCALES, /* only the range or the chosen scales of a result are new */
    CHANGE_NODE,
    CHANGE_ADDED,
} Change;

typedef struct {
    const Node **earlier; /* by node id: the node as it was, or NULL */
    Change *of;           /* by node id */
    int added, removed, changed;
} Changes;

/* Constants count as parts of the nodes that read them. */
Changes changes_between(Arena *arena, const Graph *before, const Graph *after);
/* Whether an operand now comes from another node, though neither end is new or changed. */
bool changes_rewired(const Changes *changes, const Node *n, int operand);
/* As in "2 removed, 1 added", or "no change". */
const char *changes_summary(Arena *arena, const Changes *changes);
/* A heading, then nodes as they were ("-"), as they are ("+") and with new scales ("~"). */
void changes_print(const Graph *before, const Graph *after, const char *stage, FILE *stream);

#endif
