/* A separable filter that widens as the image shrinks. Weights have 22 fractional bits and each
 * pass rounds to bytes, which is what models trained through Pillow have seen. */
#include "runtime/frame/steps.h"

#include <math.h>
#include <stdlib.h>

enum { FRACTION_BITS = 22, HALF = 1 << (FRACTION_BITS - 1) };

/* One axis, of which only the pixels in `wanted` are made. */
typedef struct {
    int64_t from, to;
    QccSpan wanted;
    QccFilter filter;
} Axis;

static double filter_at(QccFilter filter, double x) {
    x = fabs(x);
    if (filter == QCC_FILTER_BILINEAR)
        return fmax(1 - x, 0);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

static double spread(const Axis *a) {
    return fmax((double)a->from / (double)a->to, 1);
}

static double reach(const Axis *a) {
    return spread(a) * (a->filter == QCC_FILTER_BILINEAR ? 1 : 2);
}

static double centre(const Axis *a, int64_t target) {
    return ((double)target + 0.5) * ((double)a->from / (double)a->to);
}

/* The source pixels that make one target pixel. */
static QccSpan taps_of(const Axis *a, int64_t target) {
    if (a->from == a->to)
        return (QccSpan){target, target + 1};
    return (QccSpan){(int64_t)fmax(centre(a, target) - reach(a) + 0.5, 0),
                     (int64_t)fmin(centre(a, target) + reach(a) + 0.5, (double)a->from)};
}

static QccSpan pixels_read(const Axis *a) {
    return (QccSpan){taps_of(a, a->wanted.begin).begin, taps_of(a, a->wanted.end - 1).end};
}

/* For each wanted pixel, `pitch` numbers: its first tap among pixels_read, their count, and their
 * weights. */
static int32_t *weigh(const Axis *a, int64_t *pitch) {
    *pitch = 2 * (int64_t)ceil(reach(a)) + 3;
    int32_t *table = malloc((size_t)((a->wanted.end - a->wanted.begin) * *pitch) * sizeof *table);
    int64_t origin = pixels_read(a).begin;
    for (int64_t target = a->wanted.begin; table && target < a->wanted.end; target++) {
        int32_t *row = table + (target - a->wanted.begin) * *pitch;
        QccSpan taps = taps_of(a, target);
        double sum = 0, middle = centre(a, target), width = spread(a);
        *row++ = (int32_t)(taps.begin - origin);
        *row++ = (int32_t)(taps.end - taps.begin);
        for (int64_t i = taps.begin; i < taps.end; i++)
            sum += filter_at(a->filter, ((double)i - middle + 0.5) / width);
        for (int64_t i = taps.begin; i < taps.end; i++)
            *row++ = (int32_t)lround(filter_at(a->filter, ((double)i - middle + 0.5) / width) /
                                     sum * (1 << FRACTION_BITS));
    }
    return table;
}

static inline uint8_t to_byte(int32_t sum) {
    sum >>= FRACTION_BITS;
    return (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
}

/* Makes `count` adjacent bytes, whose taps are `stride` apart. */
static inline void mix(const int32_t *taps, const uint8_t *line, ptrdiff_t stride, int64_t count,
                       int32_t *restrict sums, uint8_t *restrict to) {
    line += taps[0] * stride;
    for (int64_t j = 0; j < count; j++)
        sums[j] = HALF;
    for (int i = 0; i < taps[1]; i++)
        for (int64_t j = 0; j < count; j++)
            sums[j] += taps[2 + i] * line[i * stride + j];
    for (int64_t j = 0; j < count; j++)
        to[j] = to_byte(sums[j]);
}

static void mix_rows(const QccPlane *in, const int32_t *taps, uint8_t *to) {
    enum { RUN = 512 };
    int32_t sums[RUN];
    for (int64_t at = 0, bytes = in->width * in->channels; at < bytes; at += RUN)
        mix(taps, in->data + at, in->stride, qcc_min(RUN, bytes - at), sums, to + at);
}

static void mix_pixels(const uint8_t *line, int64_t channels, const int32_t *taps, uint8_t *to) {
    int32_t sums[4];
    /* With a constant count the sums stay in registers. */
    if (channels == 3)
        mix(taps, line, 3, 3, sums, to);
    else if (channels == 4)
        mix(taps, line, 4, 4, sums, to);
    else
        mix(taps, line, 1, 1, sums, to);
}

uint8_t *qcc_plane_create(QccPlane like, QccPlane *to) {
    *to = like;
    to->stride = like.width * like.channels;
    to->data = to->memory = malloc((size_t)(like.height * to->stride));
    return to->memory;
}

/* Replaces `plane`, and frees its memory. */
static bool resize_axis(QccPlane *plane, const Axis *a, bool vertical) {
    if (a->from == a->to)
        return true;
    QccPlane in = *plane, size = in;
    *(vertical ? &size.height : &size.width) = a->wanted.end - a->wanted.begin;
    int64_t pitch;
    int32_t *table = weigh(a, &pitch);
    uint8_t *to = qcc_plane_create(size, plane);
    bool ok = table && to;
    for (int64_t y = 0; ok && y < size.height; y++, to += plane->stride)
        if (vertical)
            mix_rows(&in, table + y * pitch, to);
        else
            for (int64_t x = 0; x < size.width; x++)
                mix_pixels(in.data + y * in.stride, in.channels, table + x * pitch,
                           to + x * in.channels);
    free(table);
    free(in.memory);
    return ok;
}

bool qcc_resample(const QccPlane *from, const QccPlacement *p, QccFilter filter, QccSpan rows,
                  QccSpan columns, QccPlane *to) {
    Axis y = {from->height, p->height, rows, filter}, x = {from->width, p->width, columns, filter};
    rows = pixels_read(&y);
    columns = pixels_read(&x);
    *to = (QccPlane){from->data + rows.begin * from->stride + columns.begin * from->channels,
                     from->stride, rows.end - rows.begin, columns.end - columns.begin,
                     from->channels};
    /* The order shows in the rounding, so it is Pillow 13's: rows first if that saves much work. */
    bool rows_first = y.from > y.to && y.from - y.to > 2 * (x.from - x.to);
    return resize_axis(to, rows_first ? &y : &x, rows_first) &&
           resize_axis(to, rows_first ? &x : &y, !rows_first);
}
