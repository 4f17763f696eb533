/* Which cells of its operand a cell of a pad, a pool or a resize comes from. Shared by the
 * reference evaluator and the kernels. Each list of spellings is in the order of its enum. */
#ifndef QCC_SAMPLING_H
#define QCC_SAMPLING_H

#include "qcc/inline.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define QCC_PAD_MODES "constant", "reflect", "edge", "wrap", "symmetric"
typedef enum {
    QCC_PAD_CONSTANT,
    QCC_PAD_REFLECT,
    QCC_PAD_EDGE,
    QCC_PAD_WRAP,
    QCC_PAD_SYMMETRIC
} QccPadMode;

QCC_COMMON int64_t qcc_clamp(int64_t i, int64_t low, int64_t high) {
    return i < low ? low : i > high ? high : i;
}

/* For a place i that may lie outside the operand; -1 stands for the constant. */
QCC_COMMON int64_t qcc_pad_source(QccPadMode mode, int64_t i, int64_t extent) {
    if (i >= 0 && i < extent)
        return i;
    if (mode == QCC_PAD_CONSTANT)
        return -1;
    if (mode == QCC_PAD_EDGE || extent == 1)
        return qcc_clamp(i, 0, extent - 1);
    int64_t period = mode == QCC_PAD_WRAP ? extent : 2 * (extent - (mode == QCC_PAD_REFLECT));
    i = (i % period + period) % period;
    return i < extent ? i : period - i - (mode == QCC_PAD_SYMMETRIC);
}

/* One axis of a pool. A kernel of 0 makes it adaptive. */
typedef struct {
    int64_t in, out, kernel, stride, dilation, before;
    /* An average counts the cells from counted_begin up to counted_end. */
    int64_t counted_begin, counted_end;
} QccPoolAxis;

/* `count` cells of the operand from `first`, a dilation apart, and this axis's factor of an
 * average's divisor. */
typedef struct {
    int64_t first, count, divisor;
} QccCells;

/* How many cells of the window that begins at `start` lie before `limit`. */
QCC_COMMON int64_t qcc_cells_before(const QccPoolAxis *a, int64_t start, int64_t limit) {
    int64_t room = limit - start;
    return qcc_clamp(a->dilation == 1 ? room : (room + a->dilation - 1) / a->dilation, 0,
                     a->kernel);
}

QCC_COMMON QccCells qcc_pool_cells(const QccPoolAxis *a, int64_t d) {
    if (!a->kernel) {
        int64_t first = d * a->in / a->out, end = ((d + 1) * a->in + a->out - 1) / a->out;
        return (QccCells){first, end - first, end - first};
    }
    int64_t start = d * a->stride - a->before, skipped = qcc_cells_before(a, start, 0);
    int64_t count = qcc_cells_before(a, start, a->in) - skipped;
    int64_t counted =
        qcc_cells_before(a, start, a->counted_end) - qcc_cells_before(a, start, a->counted_begin);
    return (QccCells){count ? start + skipped * a->dilation : 0, count, counted > 1 ? counted : 1};
}

#define QCC_RESIZE_MODES "nearest", "linear", "cubic"
typedef enum { QCC_NEAREST, QCC_LINEAR, QCC_CUBIC } QccResizeMode;

#define QCC_RESIZE_COORDINATES                                                                     \
    "asymmetric", "half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners",     \
        "centre", "crop"
typedef enum {
    QCC_ASYMMETRIC,
    QCC_HALF_PIXEL,
    QCC_PYTORCH_HALF_PIXEL,
    QCC_HALF_PIXEL_SYMMETRIC,
    QCC_ALIGN_CORNERS,
    QCC_CENTRE,
    QCC_CROP
} QccResizeCoordinates;

#define QCC_RESIZE_ROUNDINGS "floor", "ceil", "half_down", "half_up"
typedef enum { QCC_FLOOR, QCC_CEIL, QCC_HALF_DOWN, QCC_HALF_UP } QccResizeRounding;

/* One axis of a resize, neither extent 0; ir/ops/resize.h explains the fields. */
typedef struct {
    int64_t in, out;
    float scale, crop_begin, crop_end, cubic_a;
    QccResizeMode mode;
    QccResizeCoordinates coordinates;
    QccResizeRounding rounding;
    bool exclude_outside, antialias;
} QccResizeAxis;

/* Neighbouring cells of the operand; none where a crop leaves it. */
typedef struct {
    int64_t first, count;
} QccTaps;

QCC_COMMON bool qcc_resize_keeps(const QccResizeAxis *a) {
    return a->in == a->out && (a->scale == 0 || a->scale == 1) &&
           (a->coordinates != QCC_CROP || (a->crop_begin == 0 && a->crop_end == 1));
}

/* The extent of the result before it was rounded. */
QCC_COMMON double qcc_resize_length(const QccResizeAxis *a) {
    return a->scale == 0 ? (double)a->out : (double)a->in * a->scale;
}

QCC_COMMON double qcc_resize_place(const QccResizeAxis *a, double d) {
    double in = (double)a->in, length = qcc_resize_length(a), centre = (d + 0.5) * in / length;
    double region = ((double)a->crop_end - a->crop_begin) * (in - 1), steps = (double)a->out - 1;
    switch (a->coordinates) {
    case QCC_ASYMMETRIC:
        return d * in / length;
    case QCC_HALF_PIXEL:
        return centre - 0.5;
    case QCC_PYTORCH_HALF_PIXEL:
        return a->out > 1 ? centre - 0.5 : 0;
    case QCC_HALF_PIXEL_SYMMETRIC:
        return in / 2 * (1 - (double)a->out / length) + centre - 0.5;
    case QCC_ALIGN_CORNERS:
        return steps > 0 ? d * (in - 1) / steps : 0;
    case QCC_CROP:
        return a->crop_begin * (in - 1) + (steps > 0 ? d * region / steps : region / 2);
    default:
        return centre;
    }
}

/* How much antialiasing stretches the filter. */
QCC_COMMON double qcc_resize_stretch(const QccResizeAxis *a) {
    return a->antialias ? fmax(1.0, (double)a->in / fmax(qcc_resize_length(a), 0.5)) : 1;
}

QCC_COMMON double qcc_resize_reach(const QccResizeAxis *a) {
    return (a->mode == QCC_CUBIC ? 2 : 1) * qcc_resize_stretch(a);
}

QCC_COMMON int64_t qcc_resize_max_taps(const QccResizeAxis *a) {
    bool single = a->mode == QCC_NEAREST || qcc_resize_keeps(a);
    return single ? 1 : qcc_clamp((int64_t)(2 * qcc_resize_reach(a)) + 2, 1, a->in);
}

QCC_COMMON double qcc_resize_filter(const QccResizeAxis *a, double distance) {
    double t = fabs(distance) / qcc_resize_stretch(a), c = a->cubic_a;
    if (a->mode == QCC_LINEAR)
        return 1 - t;
    return t <= 1 ? ((c + 2) * t - (c + 3)) * t * t + 1 : c * (((t - 5) * t + 8) * t - 4);
}

QCC_COMMON int64_t qcc_resize_nearest(const QccResizeAxis *a, double place) {
    /* Rounding first keeps 3 / 0.6f at 5, which the inexact scale would put just below. */
    double x = (float)place;
    const double rounded[] = {floor(x), ceil(x), ceil(x - 0.5), floor(x + 0.5)};
    return qcc_clamp((int64_t)rounded[a->rounding], 0, a->in - 1);
}

/* Fills up to qcc_resize_max_taps weights for cell d of the result. */
QCC_COMMON QccTaps qcc_resize_taps(const QccResizeAxis *a, int64_t d, float *weights) {
    weights[0] = 1;
    if (qcc_resize_keeps(a))
        return (QccTaps){d, 1};
    double x = qcc_resize_place(a, (double)d), reach = qcc_resize_reach(a), total = 0;
    if (a->coordinates == QCC_CROP && (x < 0 || x > (double)(a->in - 1)))
        return (QccTaps){0, 0};
    x = fmin(fmax(x, -1 - reach), (double)a->in + reach);
    if (a->mode == QCC_NEAREST)
        return (QccTaps){qcc_resize_nearest(a, x), 1};
    int64_t low = (int64_t)floor(x - reach) + 1, high = (int64_t)ceil(x + reach) - 1;
    int64_t first = qcc_clamp(low, 0, a->in - 1), last = qcc_clamp(high, 0, a->in - 1);
    if (first == last)
        return (QccTaps){first, 1};
    low = a->exclude_outside ? first : low;
    high = a->exclude_outside ? last : high;
    for (int64_t i = low; i <= high; i++)
        total += qcc_resize_filter(a, (double)i - x);
    for (int64_t i = first; i <= last; i++)
        weights[i - first] = 0;
    for (int64_t i = low; i <= high; i++)
        weights[qcc_clamp(i, first, last) - first] +=
            (float)(qcc_resize_filter(a, (double)i - x) / total);
    return (QccTaps){first, last - first + 1};
}

#endif
