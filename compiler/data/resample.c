/* A separable filter that widens as the image shrinks. Weights have 22 fractional bits and each
 * pass rounds to bytes, which is what models trained through Pillow have seen. */
#include "compiler/data/image.h"

#include <math.h>

enum { FRACTION_BITS = 22 };

/* The source pixels that make one target pixel. */
typedef struct {
    int first, count;
    int32_t *weights;
} Taps;

static double filter_at(Filter filter, double x) {
    x = fabs(x);
    if (filter == FILTER_BILINEAR)
        return fmax(1 - x, 0);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

static Taps taps_for(Arena *arena, int target, int from, int to, Filter filter) {
    double step = (double)from / to, spread = fmax(step, 1), centre = (target + 0.5) * step;
    double reach = spread * (filter == FILTER_BILINEAR ? 1 : 2), sum = 0;
    int first = (int)fmax(centre - reach + 0.5, 0), end = (int)fmin(centre + reach + 0.5, from);
    Taps taps = {first, end - first, NEW_ARRAY(arena, int32_t, end - first)};
    for (int i = first; i < end; i++)
        sum += filter_at(filter, (i - centre + 0.5) / spread);
    for (int i = first; i < end; i++)
        taps.weights[i - first] = (int32_t)lround(filter_at(filter, (i - centre + 0.5) / spread) /
                                                  sum * (1 << FRACTION_BITS));
    return taps;
}

static uint8_t apply(const Taps *taps, const uint8_t *line, int64_t stride) {
    int64_t sum = 1 << (FRACTION_BITS - 1);
    for (int i = 0; i < taps->count; i++)
        sum += (int64_t)taps->weights[i] * line[(taps->first + i) * stride];
    sum >>= FRACTION_BITS;
    return (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
}

static Image resize_axis(Arena *arena, Image in, bool vertical, int to, Filter filter) {
    int from = vertical ? in.height : in.width;
    if (from == to)
        return in;
    Image out =
        image_create(arena, vertical ? to : in.height, vertical ? in.width : to, in.channels);
    Taps *taps = NEW_ARRAY(arena, Taps, to);
    for (int i = 0; i < to; i++)
        taps[i] = taps_for(arena, i, from, to, filter);
    int64_t outer = vertical ? 1 : in.height;
    int64_t inner = (int64_t)in.channels * (vertical ? in.width : 1);
    uint8_t *next = out.pixels;
    for (int64_t o = 0; o < outer; o++)
        for (int i = 0; i < to; i++)
            for (int64_t j = 0; j < inner; j++)
                *next++ = apply(&taps[i], in.pixels + o * from * inner + j, inner);
    return out;
}

Image image_resize(Arena *arena, const Image *image, int height, int width, Filter filter) {
    /* The order shows in the rounding, so it is Pillow 13's: rows first if that saves much work. */
    int rows_lost = image->height - height;
    bool rows_first = rows_lost > 0 && rows_lost > 2 * (image->width - width);
    Image half = resize_axis(arena, *image, rows_first, rows_first ? height : width, filter);
    return resize_axis(arena, half, !rows_first, rows_first ? width : height, filter);
}
