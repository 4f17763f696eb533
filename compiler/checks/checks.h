/* Warnings of calibration data that looks wrong. INT8 is compared with float on the same data, so
 * no SQNR would show it. */
#ifndef QCC_COMPILER_CHECKS_CHECKS_H
#define QCC_COMPILER_CHECKS_CHECKS_H

#include "compiler/samples.h"

/* `imported` is the graph before the float passes, and `simplified` after them. False only if a
 * sample cannot be read. */
bool checks_run(const Samples *samples, const Graph *imported, const Graph *simplified);

/* scale.c: of inputs that are far larger or smaller than those the model was trained on. */
void checks_scale(const Samples *samples, const Graph *imported, const Graph *simplified);

#endif
