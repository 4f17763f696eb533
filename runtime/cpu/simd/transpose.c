/* Transposes of bytes and of 32-bit words. A few channels are interleaved by loops that the
 * compiler turns into shuffles; anything wider goes in squares of 16-byte rows. */
#include "runtime/cpu/simd/lanes.h"

enum { ROW_BYTES = 16 };

typedef uint8_t Row __attribute__((vector_size(ROW_BYTES)));
typedef uint32_t WordRow __attribute__((vector_size(ROW_BYTES)));

/* Alternates the elements of one half of a with those of b. */
QCC_INLINE Row zip(Row a, Row b, int half, int64_t size) {
    if (size == 4)
        return (Row)(WordRow){((WordRow)a)[2 * half], ((WordRow)b)[2 * half],
                              ((WordRow)a)[2 * half + 1], ((WordRow)b)[2 * half + 1]};
#define PAIR(i) a[8 * half + (i)], b[8 * half + (i)]
    return (Row){PAIR(0), PAIR(1), PAIR(2), PAIR(3), PAIR(4), PAIR(5), PAIR(6), PAIR(7)};
#undef PAIR
}

/* As many perfect shuffles as a row's index has bits swap that index with the column's. */
QCC_INLINE void transpose_square(char *to, const char *from, QccTransposition t, int64_t size) {
    const int64_t side = ROW_BYTES / size;
    const int rounds = size == 4 ? 2 : 4;
    Row rows[ROW_BYTES], next[ROW_BYTES];
    UNROLLED_FOR (int64_t i = 0; i < side; i++)
        memcpy(&rows[i], from + i * t.from_stride * size, ROW_BYTES);
    UNROLLED_FOR (int round = 0; round < rounds; round++) {
        UNROLLED_FOR (int64_t i = 0; i < side; i++)
            next[i] = zip(rows[i / 2], rows[i / 2 + side / 2], (int)(i % 2), size);
        UNROLLED_FOR (int64_t i = 0; i < side; i++)
            rows[i] = next[i];
    }
    UNROLLED_FOR (int64_t i = 0; i < side; i++)
        memcpy(to + i * t.to_stride * size, &rows[i], ROW_BYTES);
}

/* The last square of each row and column overlaps the one before. */
QCC_INLINE void transpose_squares(char *to, const char *from, QccTransposition t, int64_t size) {
    const int64_t side = ROW_BYTES / size;
    for (int64_t i = 0; i < t.rows; i += side)
        for (int64_t j = 0; j < t.columns; j += side) {
            int64_t r = qcc_min(i, t.rows - side), c = qcc_min(j, t.columns - side);
            transpose_square(to + (r * t.to_stride + c) * size,
                             from + (c * t.from_stride + r) * size, t, size);
        }
}

QCC_INLINE void interleave(char *to, const char *from, QccTransposition t, int64_t channels,
                           int64_t size) {
    FOR_EACH_ELEMENT (r, t.rows)
        UNROLLED_FOR (int64_t c = 0; c < channels; c++)
            memcpy(to + (r * channels + c) * size, from + (c * t.from_stride + r) * size,
                   (size_t)size);
}

QCC_INLINE void separate(char *to, const char *from, QccTransposition t, int64_t channels,
                         int64_t size) {
    FOR_EACH_ELEMENT (c, t.columns)
        UNROLLED_FOR (int64_t r = 0; r < channels; r++)
            memcpy(to + (r * t.to_stride + c) * size, from + (c * channels + r) * size,
                   (size_t)size);
}

QCC_INLINE void transpose(char *to, const char *from, QccTransposition t, int64_t size) {
    UNROLLED_FOR (int64_t channels = 2; channels <= 4; channels++) {
        if (t.columns == channels && t.to_stride == channels) {
            interleave(to, from, t, channels, size);
            return;
        }
        if (t.rows == channels && t.from_stride == channels) {
            separate(to, from, t, channels, size);
            return;
        }
    }
    if (qcc_min(t.rows, t.columns) * size >= ROW_BYTES) {
        transpose_squares(to, from, t, size);
        return;
    }
    for (int64_t r = 0; r < t.rows; r++)
        for (int64_t c = 0; c < t.columns; c++)
            memcpy(to + (r * t.to_stride + c) * size, from + (c * t.from_stride + r) * size,
                   (size_t)size);
}

static void transpose_bytes(void *to, const void *from, QccTransposition t) {
    transpose(to, from, t, 1);
}

static void transpose_words(void *to, const void *from, QccTransposition t) {
    transpose(to, from, t, 4);
}

const QccTransposeLoops QCC_SIMD(transpose_loops) = {transpose_bytes, transpose_words};
