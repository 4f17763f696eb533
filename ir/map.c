#include "ir/map.h"

#include <stdint.h>
#include <string.h>

typedef struct MapEntry {
    const char *key;
    void *value;
} MapEntry;

static MapEntry *slot(const Map *map, const char *key) {
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (const char *c = key; *c; c++)
        hash = (hash ^ (uint8_t)*c) * 0x100000001b3U;
    size_t i = (hash ^ hash >> 32) & (map->capacity - 1);
    while (map->entries[i].key && strcmp(map->entries[i].key, key) != 0)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

static void grow(Arena *arena, Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = NEW_ARRAY(arena, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *slot(map, old.entries[i].key) = old.entries[i];
}

void *map_get(const Map *map, const char *key) {
    return map->count ? slot(map, key)->value : NULL;
}

void map_put(Arena *arena, Map *map, const char *key, void *value) {
    if (2 * map->count >= map->capacity)
        grow(arena, map);
    MapEntry *entry = slot(map, key);
    map->count += !entry->key;
    *entry = (MapEntry){key, value};
}
