/* A hash map from strings to pointers; all zeros is the empty map. */
#ifndef QCC_IR_MAP_H
#define QCC_IR_MAP_H

#include "ir/arena.h"

typedef struct {
    struct MapEntry *entries;
    size_t count, capacity;
} Map;

/* NULL if absent. */
void *map_get(const Map *map, const char *key);
/* Adds or replaces. The key is not copied: it must outlive the map. */
void map_put(Arena *arena, Map *map, const char *key, void *value);

#endif
