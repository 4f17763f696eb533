#include "ir/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, BLOCK_BYTES = 32 << 10 };

/* Under AddressSanitizer each object gets its own block, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { OWN_BLOCK_BYTES = 0 };
#else
enum { OWN_BLOCK_BYTES = BLOCK_BYTES / 4 };
#endif

typedef struct Block {
    struct Block *next;
    _Alignas(ALIGNMENT) char data[];
} Block;

struct Arena {
    Block *blocks;
    char *next;
    size_t left;
    int64_t bytes;
};

static _Noreturn void out_of_memory(void) {
    fputs("qcc: error: out of memory\n", stderr);
    exit(1);
}

static void *zeroed(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory)
        out_of_memory();
    return memory;
}

static char *add_block(Arena *arena, size_t bytes) {
    Block *block = zeroed(sizeof *block + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

Arena *arena_create(void) {
    return zeroed(sizeof(Arena));
}

void arena_free(Arena *arena) {
    while (arena && arena->blocks) {
        Block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    free(arena);
}

int64_t arena_bytes(const Arena *arena) {
    return arena->bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        out_of_memory();
    arena->bytes += (int64_t)bytes + ALIGNMENT;
    if (bytes + 1 > OWN_BLOCK_BYTES)
        return add_block(arena, bytes);
    bytes = (bytes + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->left) {
        arena->next = add_block(arena, BLOCK_BYTES);
        arena->left = BLOCK_BYTES;
    }
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

void *arena_copy(Arena *arena, const void *data, size_t bytes) {
    void *copy = arena_alloc(arena, bytes, 1);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_strndup(arena, text, strlen(text));
}

char *arena_vprintf(Arena *arena, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        out_of_memory();
    char *text = arena_alloc(arena, (size_t)length + 1, 1);
    vsnprintf(text, (size_t)length + 1, format, args);
    return text;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    if (count > INT32_MAX / 2)
        out_of_memory();
    *capacity = count ? 2 * count : 4;
    void *larger = arena_alloc(arena, (size_t)*capacity, size);
    return count ? memcpy(larger, items, (size_t)count * size) : larger;
}

const char *joined_text(Arena *arena, Strings parts, const char *separator) {
    size_t length = 0;
    for (int i = 0; i < parts.count; i++)
        length += strlen(parts.items[i]) + strlen(separator);
    char *text = arena_alloc(arena, length + 1, 1), *end = text;
    for (int i = 0; i < parts.count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), parts.items[i]);
    return text;
}

const char *quoted_names(Arena *arena, Strings names) {
    return names.count ? arena_printf(arena, "'%s'", joined_text(arena, names, "', '")) : "none";
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(Strings strings) {
    if (strings.count)
        qsort((void *)strings.items, (size_t)strings.count, sizeof *strings.items, compare_strings);
}
