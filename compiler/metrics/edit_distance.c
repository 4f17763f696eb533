#include "compiler/metrics/edit_distance.h"

#include "compiler/data/text.h"

Characters characters_of(Arena *arena, const char *utf8) {
    Characters characters = {0};
    while (*utf8)
        LIST_PUSH(arena, &characters, utf8_next(&utf8));
    return characters;
}

int edit_distance(Arena *arena, Characters a, Characters b) {
    int *cost = NEW_ARRAY(arena, int, b.count + 1);
    for (int j = 0; j <= b.count; j++)
        cost[j] = j;
    for (int i = 0; i < a.count; i++) {
        int diagonal = cost[0]++;
        for (int j = 1; j <= b.count; j++) {
            int changed = diagonal + (a.items[i] != b.items[j - 1]);
            int shifted = 1 + (cost[j] < cost[j - 1] ? cost[j] : cost[j - 1]);
            diagonal = cost[j];
            cost[j] = changed < shifted ? changed : shifted;
        }
    }
    return cost[b.count];
}
