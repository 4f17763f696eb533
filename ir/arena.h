/* Region allocation for the compiler: objects live until their arena is freed. */
#ifndef QCC_IR_ARENA_H
#define QCC_IR_ARENA_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Arena Arena;

Arena *arena_create(void);
/* Accepts NULL. */
void arena_free(Arena *arena);
/* How much has been asked of it so far. */
int64_t arena_bytes(const Arena *arena);

/* Zeroed, 16-byte aligned, never NULL: without memory the process reports it and exits 1.
 * Check sizes that come from a file before asking for them. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t bytes) __attribute__((returns_nonnull));
char *arena_strdup(Arena *arena, const char *text);
/* Copies exactly `length` bytes and ends them with a NUL. */
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_vprintf(Arena *arena, const char *format, va_list args);

#define NEW(arena, T) ((T *)arena_alloc(arena, 1, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, (size_t)(count), sizeof(T)))
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A growable array; all zeros is the empty list. */
#define LIST(T)                                                                                    \
    struct {                                                                                       \
        T *items; /* NOLINT(bugprone-macro-parentheses) */                                         \
        int count, capacity;                                                                       \
    }
#define LIST_PUSH(arena, list, ...)                                                                \
    do {                                                                                           \
        (list)->items = arena_grow(arena, (list)->items, (list)->count, &(list)->capacity,         \
                                   sizeof(__typeof__(*(list)->items)));                            \
        (list)->items[(list)->count] = (__VA_ARGS__);                                              \
        (list)->count++;                                                                           \
    } while (0)

/* Returns `items`, or a larger copy, with room for one more. */
void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));

typedef LIST(const char *) Strings;

const char *joined_text(Arena *arena, Strings parts, const char *separator);
/* For messages: 'a', 'b', or the word none. */
const char *quoted_names(Arena *arena, Strings names);
/* In place, in byte order. */
void strings_sort(Strings strings);

#endif
