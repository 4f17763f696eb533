/* The windows that convolutions and pools slide over their operands. */
#include "compiler/import/lower.h"

#include <inttypes.h>

enum { MAX_AMOUNT = 1 << 20 };

Value *lower_channels_last(Importer *im, Value *x, bool channels_last) {
    return channels_last || x->type.rank < 3 ? x : lower_move_axis(im, x, 1, -1);
}

Value *lower_channels_back(Importer *im, Value *x, bool channels_last) {
    return channels_last || x->type.rank < 3 ? x : lower_move_axis(im, x, -1, 1);
}

static void check_list(Importer *im, Ints list, int spatial, int least, const char *what) {
    if (list.count && list.count != spatial)
        import_fail(im, "it has %d %s for %d spatial axes", list.count, what, spatial);
    for (int i = 0; i < list.count; i++)
        if (list.items[i] < least || list.items[i] > MAX_AMOUNT)
            import_fail(im, "its %s must be from %d to %d, not %" PRId64, what, least, MAX_AMOUNT,
                        list.items[i]);
}

Value *lower_sliding_input(Importer *im, Value *x, const Sliding *s) {
    int spatial = x->type.rank - 2;
    if (spatial < 1)
        import_fail(im, "it needs a batch of images, but is given %s",
                    type_text(im->arena, &x->type));
    if (spatial > MAX_SPATIAL)
        import_refuse(im, "more than %d spatial axes are not supported", MAX_SPATIAL);
    check_list(im, s->kernel, spatial, 1, "kernel sizes");
    check_list(im, s->strides, spatial, 1, "strides");
    check_list(im, s->dilations, spatial, 1, "dilations");
    check_list(im, s->before, spatial, 0, "amounts of padding");
    check_list(im, s->after, spatial, 0, "amounts of padding");
    check_list(im, s->output_padding, spatial, 0, "amounts of output padding");
    if (s->output_size.count && s->output_size.count != spatial)
        import_fail(im, "its output size has %d extents, not %d", s->output_size.count, spatial);
    return lower_channels_last(im, x, s->channels_last);
}

static int64_t entry(Ints list, int axis, int64_t fallback) {
    return list.count ? list.items[axis] : fallback;
}

static Dim places(Arena *arena, WindowAxis w, Dim extent, int64_t span) {
    Dim padded = dim_add(arena, extent, dim_add(arena, w.before, w.after));
    return dim_div(arena, dim_add(arena, padded, dim_of(w.stride - span)), dim_of(w.stride));
}

/* How much padding that many places need in all; negative if they leave cells over. */
static Dim padding_for(Arena *arena, Dim count, int64_t stride, Dim extent, int64_t span) {
    Dim reach = dim_add(arena, dim_mul(arena, count, dim_of(stride)), dim_of(span - stride));
    return dim_sub(arena, reach, extent);
}

static void pad_same(Arena *arena, WindowAxis *w, Dim extent, int64_t span, bool odd_first) {
    Dim count = dim_ceil_div(arena, extent, dim_of(w->stride));
    Dim total = span == 1 ? dim_of(0) : padding_for(arena, count, w->stride, extent, span);
    total = span >= w->stride ? total : dim_max(arena, total, dim_of(0));
    w->before = dim_div(arena, dim_add(arena, total, dim_of(odd_first)), dim_of(2));
    /* span - 1 in all gives as many places, and keeps a free extent's expression short. */
    w->after = dim_sub(arena, dim_is_constant(total) ? total : dim_of(span - 1), w->before);
}

/* Rounding up is rounding down with stride - 1 more cells of padding. */
static int64_t ceil_overhang(Arena *arena, WindowAxis w, Dim extent, int64_t span, CeilMode mode) {
    int64_t most = w.stride - 1, room = span - 1 - w.after.value;
    most = mode == CEIL_INSIDE && most > room ? room : most;
    if (most <= 0 || !dim_is_constant(extent))
        return most > 0 ? most : 0;
    int64_t given = w.before.value + w.after.value;
    w.after.value += most;
    Dim needed = padding_for(arena, places(arena, w, extent, span), w.stride, extent, span);
    return needed.value > given ? needed.value - given : 0;
}

/* The padding at the end. Written so that the padded extent is a plain max(..., span). */
static Dim at_least_one_place(Arena *arena, WindowAxis w, Dim extent, int64_t span) {
    Dim start = dim_add(arena, extent, w.before);
    return dim_sub(arena, dim_max(arena, dim_add(arena, start, w.after), dim_of(span)), start);
}

SlidingAxis lower_sliding_axis(Importer *im, const Sliding *s, int axis, Dim extent,
                               int64_t kernel) {
    WindowAxis w = {entry(s->strides, axis, 1), entry(s->dilations, axis, 1),
                    dim_of(entry(s->before, axis, 0)), dim_of(entry(s->after, axis, 0))};
    int64_t span = (kernel - 1) * w.dilation + 1, overhang = 0;
    if (s->padding != PADDING_EXPLICIT)
        pad_same(im->arena, &w, extent, span, s->padding == PADDING_SAME_LOWER);
    else if (s->ceil == CEIL_TO_ONE)
        w.after = at_least_one_place(im->arena, w, extent, span);
    else if (s->ceil != CEIL_NONE)
        overhang = ceil_overhang(im->arena, w, extent, span, s->ceil);
    w.after = dim_add(im->arena, w.after, dim_of(overhang));
    return (SlidingAxis){w, kernel, overhang, places(im->arena, w, extent, span)};
}

static Ints pair(Arena *arena, int64_t a, int64_t b) {
    return a == 1 && b == 1 ? (Ints){0}
                            : (Ints){2, arena_copy(arena, (int64_t[]){a, b}, 2 * sizeof a)};
}

static Dims dim_pair(Arena *arena, Dim a, Dim b) {
    return dim_is(a, 0) && dim_is(b, 0) ? (Dims){0}
                                        : (Dims){2, arena_copy(arena, (Dim[]){a, b}, 2 * sizeof a)};
}

const SlidingAxis lower_still_axis = {{1, 1}, 1};

Window lower_window(Importer *im, SlidingAxis down, SlidingAxis across) {
    WindowAxis a = down.window, b = across.window;
    return (Window){pair(im->arena, a.stride, b.stride), pair(im->arena, a.dilation, b.dilation),
                    dim_pair(im->arena, a.before, b.before), dim_pair(im->arena, a.after, b.after)};
}

Values lower_taps(Importer *im, Value *x, int axis, SlidingAxis sliding) {
    Values taps = {0};
    for (int64_t tap = 0; tap < sliding.kernel; tap++)
        LIST_PUSH(im->arena, &taps,
                  lower_take(im, x, axis, dim_of(tap * sliding.window.dilation), sliding.places,
                             sliding.window.stride));
    return taps;
}

void lower_padding_pairs(Importer *im, Sliding *s, Ints pairs) {
    int count = pairs.count / 2;
    int64_t *sides = NEW_ARRAY(im->arena, int64_t, pairs.count);
    for (int i = 0; i < pairs.count; i++)
        sides[i % 2 * count + i / 2] = pairs.items[i];
    s->before = (Ints){count, sides};
    s->after = (Ints){count, sides + count};
}
