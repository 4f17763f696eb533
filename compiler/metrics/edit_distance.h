/* Levenshtein distance between texts. */
#ifndef QCC_COMPILER_METRICS_EDIT_DISTANCE_H
#define QCC_COMPILER_METRICS_EDIT_DISTANCE_H

#include "ir/arena.h"

#include <stdint.h>

typedef LIST(uint32_t) Characters;

Characters characters_of(Arena *arena, const char *utf8);
int edit_distance(Arena *arena, Characters a, Characters b);

#endif
