/* A graph as the runtime's program: what the executor runs and the bundle's C file spells out. */
#ifndef QCC_CODEGEN_SCHEDULE_H
#define QCC_CODEGEN_SCHEDULE_H

#include "ir/graph.h"
#include "runtime/weights.h"

typedef struct {
    QccProgram program;         /* without a checksum */
    LIST(const Value *) values; /* of each tensor */
    LIST(const Node *) nodes;   /* of each step */
    LIST(QccPiece) pieces;      /* of the weights file; constants are the graph's own memory */
} Schedule;

/* Lives in `arena` and refers to the graph. `typical` may be NULL. */
const Schedule *schedule_graph(Arena *arena, const Graph *g, const DimBindings *typical,
                               Diag *diag);

#endif
