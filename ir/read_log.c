#include "ir/read_log.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena *lasting;
static Strings logged;

void read_log_start(void) {
    lasting = lasting ? lasting : arena_create();
}

void read_log_add(const char *path) {
    if (!lasting)
        return;
    pthread_mutex_lock(&lock);
    LIST_PUSH(lasting, &logged, arena_strdup(lasting, path));
    pthread_mutex_unlock(&lock);
}

Strings read_log_paths(Arena *arena) {
    Strings paths = {0};
    pthread_mutex_lock(&lock);
    strings_sort(logged);
    for (int i = 0; i < logged.count; i++)
        if (!i || strcmp(logged.items[i], logged.items[i - 1]) != 0)
            LIST_PUSH(arena, &paths, logged.items[i]);
    pthread_mutex_unlock(&lock);
    return paths;
}
