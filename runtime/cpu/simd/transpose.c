/* Transposes of bytes and of 32-bit words. A few channels are interleaved by loops that the
 * compiler turns into shuffles; anything wider goes in squares of 16-byte rows. */
#include "runtime/cpu/simd/lanes.h"

enum { ROW_BYTES = 16 };

typedef uint32_t Word __attribute__((may_alias));
typedef uint8_t Row __attribute__((vector_size(ROW_BYTES)));
typedef uint32_t WordRow __attribute__((vector_size(ROW_BYTES)));

#ifdef __clang__
#define SHUFFLE(Vector, a, b, ...) __builtin_shufflevector((Vector)(a), (Vector)(b), __VA_ARGS__)
#else
#define SHUFFLE(Vector, a, b, ...)                                                                 \
    __builtin_shuffle((Vector)(a), (Vector)(b), (Vector){__VA_ARGS__})
#endif

/* Alternates the elements of one half of a with those of b. */
QCC_INLINE Row zip(Row a, Row b, int half, int64_t size) {
    if (size == 4)
        return (Row)(half ? SHUFFLE(WordRow, a, b, 2, 6, 3, 7)
                          : SHUFFLE(WordRow, a, b, 0, 4, 1, 5));
    return half ? SHUFFLE(Row, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
                : SHUFFLE(Row, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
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

QCC_INLINE void move(char *to, int64_t i, const char *from, int64_t j, int64_t size) {
    if (size == 4)
        ((Word *)to)[i] = ((const Word *)from)[j];
    else
        to[i] = from[j];
}

/* Written out, since a loop within would hide the outer one from the vectoriser. */
QCC_INLINE void move_pixel(char *to, int64_t i, int64_t to_step, const char *from, int64_t j,
                           int64_t from_step, int64_t channels, int64_t size) {
    move(to, i, from, j, size);
    move(to, i + to_step, from, j + from_step, size);
    if (channels > 2)
        move(to, i + 2 * to_step, from, j + 2 * from_step, size);
    if (channels > 3)
        move(to, i + 3 * to_step, from, j + 3 * from_step, size);
}

/* False unless one side is dense pixels of that many channels. */
QCC_INLINE bool transpose_pixels(char *to, const char *from, QccTransposition t, int64_t channels,
                                 int64_t size) {
    if (t.columns == channels && t.to_stride == channels) {
        FOR_EACH_ELEMENT (r, t.rows)
            move_pixel(to, r * channels, 1, from, r, t.from_stride, channels, size);
        return true;
    }
    if (t.rows == channels && t.from_stride == channels) {
        FOR_EACH_ELEMENT (c, t.columns)
            move_pixel(to, c, t.to_stride, from, c * channels, 1, channels, size);
        return true;
    }
    return false;
}

QCC_INLINE void transpose(char *to, const char *from, QccTransposition t, int64_t size) {
    if (transpose_pixels(to, from, t, 2, size) || transpose_pixels(to, from, t, 3, size) ||
        transpose_pixels(to, from, t, 4, size))
        return;
    if (qcc_min(t.rows, t.columns) * size >= ROW_BYTES) {
        transpose_squares(to, from, t, size);
        return;
    }
    for (int64_t r = 0; r < t.rows; r++)
        for (int64_t c = 0; c < t.columns; c++)
            move(to, r * t.to_stride + c, from, c * t.from_stride + r, size);
}

static void transpose_bytes(void *to, const void *from, QccTransposition t) {
    transpose(to, from, t, 1);
}

static void transpose_words(void *to, const void *from, QccTransposition t) {
    transpose(to, from, t, 4);
}

const QccTransposeLoops QCC_SIMD(transpose_loops) = {transpose_bytes, transpose_words};
