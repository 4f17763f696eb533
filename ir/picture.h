/* Pictures of the stages that a graph's journal has kept, with what each pass changed picked out.
 * A node's box has the id "nID" in SVG. */
#ifndef QCC_IR_PICTURE_H
#define QCC_IR_PICTURE_H

#include "ir/dot.h"
#include "ir/scene.h"

Dot stage_picture(Arena *arena, const Journal *journal, int stage, const Focus *focus);
/* The last stage, in the formats of dot_write. */
bool stage_write_picture(const Graph *g, const Focus *focus, const char *path);

#endif
