/* A model's image input, as the application's frames reach it. */
#ifndef QCC_COMPILER_FRAMES_H
#define QCC_COMPILER_FRAMES_H

#include "compiler/data/preprocess.h"
#include "ir/graph.h"

/* For --input-type u8: each float image input becomes interleaved bytes, which the graph then
 * normalises. `settings` may be NULL. */
bool frames_take_bytes(Graph *g, const Preprocess *settings, const char *model, Diag *diag);
/* Of the first image input. NULL if there is none, or if nothing says how a photo becomes one:
 * there is no image option, and calibration saw no photos. */
const QccFraming *frames_framing(Arena *arena, const Ports *inputs, const Preprocess *settings,
                                 bool saw_photos);

#endif
