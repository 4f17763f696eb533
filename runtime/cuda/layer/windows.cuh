/* The input of a convolution as a matrix, with a row for each window, that is never written out.
 * Coordinates and offsets are unsigned and wrap, so those in the padding compare as too large. */
#ifndef QCC_RUNTIME_CUDA_LAYER_WINDOWS_CUH
#define QCC_RUNTIME_CUDA_LAYER_WINDOWS_CUH

#include "runtime/cuda/launch.cuh"
#include "runtime/cuda/ptx.cuh"
#include "runtime/ops/layer.h"

struct QccWindowAxis {
    unsigned in, stride, dilation, pad_before;
    QccDivisor out, kernel;
};

struct QccWindows {
    const void *data;
    const uint8_t *padding; /* INT8 only: a pixel of zero points */
    QccWindowAxis y, x;
    unsigned count, pitch; /* windows, and elements in a pixel */
    QccDivisor tap;        /* columns of the matrix for each pixel under a window */
};

static inline QccWindowAxis qcc_window_axis(const QccLayerAxis &a) {
    return {(unsigned)a.in,         (unsigned)a.stride, (unsigned)a.dilation,
            (unsigned)a.pad_before, QccDivisor(a.out),  QccDivisor(a.kernel)};
}

static inline QccWindows qcc_windows(const QccLayerShape &s, const void *data, int64_t tap) {
    return {data,
            nullptr,
            qcc_window_axis(s.y),
            qcc_window_axis(s.x),
            (unsigned)s.pixels,
            (unsigned)s.inputs,
            QccDivisor(tap)};
}

/* The rows of a plain matrix, `pitch` elements apart. */
static inline QccWindows qcc_matrix_rows(const void *data, int64_t rows, int64_t pitch) {
    QccLayerShape s = {true, 1, {rows, rows, 1, 1, 1}, {1, 1, 1, 1, 1}, pitch};
    s.pixels = rows;
    return qcc_windows(s, data, pitch);
}

/* A window's corner, or a column's distance from it. */
struct QccWindowPlace {
    unsigned y, x, at;
};

/* Rows past the last repeat it. */
QCC_DEVICE QccWindowPlace qcc_corner(const QccWindows &w, unsigned row) {
    row = min(row, w.count - 1);
    unsigned line = row / w.x.out, image = line / w.y.out;
    unsigned y = (line - image * w.y.out.value) * w.y.stride - w.y.pad_before;
    unsigned x = (row - line * w.x.out.value) * w.x.stride - w.x.pad_before;
    return {y, x, ((image * w.y.in + y) * w.x.in + x) * w.pitch};
}

struct QccTap {
    QccWindowPlace place;
    unsigned channel;
};

/* Columns past the last go on to the lines below the window. */
QCC_DEVICE QccTap qcc_tap(const QccWindows &w, unsigned column, unsigned first_channel) {
    unsigned tap = column / w.tap, line = tap / w.x.kernel;
    unsigned channel = column - tap * w.tap.value + first_channel;
    unsigned y = line * w.y.dilation, x = (tap - line * w.x.kernel.value) * w.x.dilation;
    return {{y, x, (y * w.x.in + x) * w.pitch + channel}, channel};
}

QCC_DEVICE bool qcc_is_inside(const QccWindows &w, QccWindowPlace corner, QccWindowPlace tap) {
    return corner.y + tap.y < w.y.in && corner.x + tap.x < w.x.in;
}

QCC_DEVICE const uint8_t *qcc_window_bytes(const QccWindows &w, QccWindowPlace corner, QccTap tap) {
    return qcc_is_inside(w, corner, tap.place)
               ? (const uint8_t *)w.data + (corner.at + tap.place.at)
               : w.padding + tap.channel;
}

/* 16 bytes from a multiple of `alignment`, which is 4, 8 or 16. */
QCC_DEVICE uint4 qcc_load_chunk(const uint8_t *from, int alignment) {
    const uint32_t *words = (const uint32_t *)from;
    return alignment == 16 ? *(const uint4 *)from : uint4{words[0], words[1], words[2], words[3]};
}

/* The four bytes at any offset in a tensor. */
QCC_DEVICE uint32_t qcc_load_word(const void *tensor, unsigned at) {
    const uint32_t *words = (const uint32_t *)tensor + at / 4;
    return __byte_perm(words[0], at % 4 ? words[1] : 0, 0x3210 + at % 4 * 0x1111);
}

#endif
