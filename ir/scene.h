/* Which nodes a picture shows, and where. Constants are never among them. */
#ifndef QCC_IR_SCENE_H
#define QCC_IR_SCENE_H

#include "ir/journal.h"

/* What lies within `radius` edges of some nodes or tensors of the model. No names: everything. */
typedef struct {
    Strings names;
    int radius;
} Focus;

typedef struct {
    int column_count;
    int *column;  /* by node id: from 1, or 0 if the node is not shown */
    bool *centre; /* by node id: whether it is what the focus names */
} Scene;

/* A deep graph is cut into columns where few edges cross, so that it fits a screen. Once nothing is
 * left of the nodes in focus, their last neighbours take their place. */
Scene scene_of_stage(Arena *arena, const Journal *journal, int stage, const Focus *focus);

#endif
