/* Every kind of convolution as our one: 2-D, with channels last. */
#include "compiler/import/lower.h"
#include "ir/ops/product.h"

#include <inttypes.h>

enum { MAX_DEPTH_TAPS = 1 << 10, MAX_SUBPIXEL_TAPS = 1 << 20 };

typedef struct {
    Value *weight; /* [outputs, spatial..., inputs / groups] */
    Value *bias;
    int64_t groups;
    SlidingAxis axes[MAX_SPATIAL];
} Filter;

static Value *conv_image(Importer *im, Value *x, Value *weight, const Filter *f, SlidingAxis down,
                         SlidingAxis across) {
    LayerAttrs attrs = {lower_window(im, down, across), f->groups > 1 ? f->groups : 0};
    return LOWER(im, OP_CONV, &attrs, x, lower_folded(im, weight),
                 f->bias ? lower_folded(im, f->bias) : NULL);
}

/* The images that one window of depth covers are laid side by side as channels. */
static Value *conv_volume(Importer *im, Value *x, const Filter *f) {
    SlidingAxis depth = f->axes[0];
    if (depth.kernel > MAX_DEPTH_TAPS)
        import_refuse(im, "a kernel deeper than %d is not supported", MAX_DEPTH_TAPS);
    x = lower_pad_axis(im, x, 1, depth.window.before, depth.window.after, NULL);
    const Dim *d = x->type.dim;
    x = lower_reshape(im, x,
                      DIMS(d[0], d[1], d[2], d[3], dim_of(f->groups), f->weight->type.dim[4]));
    Values taps = lower_taps(im, x, 1, depth);
    x = lower_flatten(im, lower_flatten(im, lower_concat(im, taps, -1), 4, 6), 0, 2);
    Value *weight = lower_flatten(im, lower_move_axis(im, f->weight, 1, 3), 3, 5);
    Value *y = conv_image(im, x, weight, f, f->axes[1], f->axes[2]);
    const Dim *e = y->type.dim;
    return lower_reshape(im, y, DIMS(d[0], depth.places, e[1], e[2], e[3]));
}

static Value *convolve(Importer *im, Value *x, const Filter *f) {
    if (x->type.rank == 5)
        return conv_volume(im, x, f);
    if (x->type.rank == 4)
        return conv_image(im, x, f->weight, f, f->axes[0], f->axes[1]);
    Value *weight = lower_unsqueeze(im, lower_folded(im, f->weight), INTS(1));
    Value *y =
        conv_image(im, lower_unsqueeze(im, x, INTS(1)), weight, f, lower_still_axis, f->axes[0]);
    return lower_squeeze(im, y, INTS(1));
}

static void check_weight(Importer *im, const Value *x, const Value *weight, int64_t groups) {
    const Type *w = &weight->type;
    if (!type_is_static(w))
        import_refuse(im, "its weight %s has a free extent; pin it with --input-shape",
                      type_text(im->arena, w));
    if (w->rank != x->type.rank || dim_is(type_elements(im->arena, w), 0))
        import_fail(im, "the weight %s does not fit an operand of rank %d", type_text(im->arena, w),
                    x->type.rank);
    if (groups < 1 || w->dim[0].value % groups)
        import_fail(im, "%" PRId64 " groups do not fit the weight %s", groups,
                    type_text(im->arena, w));
}

Value *lower_conv(Importer *im, Value *x, Value *weight, Value *bias, int64_t groups,
                  const Sliding *s) {
    x = lower_sliding_input(im, x, s);
    check_weight(im, x, weight, groups);
    Filter f = {lower_move_axis(im, weight, 1, -1), bias, groups};
    for (int i = 0; i < x->type.rank - 2; i++)
        f.axes[i] = lower_sliding_axis(im, s, i, x->type.dim[1 + i], weight->type.dim[2 + i].value);
    return lower_channels_back(im, convolve(im, x, &f), s->channels_last);
}

/* One axis of a transposed convolution. Output cell q * stride + p is the sum over j of
 * x[q - j] * w[j * stride + p]: for each phase p, an ordinary convolution of `taps` cells. */
typedef struct {
    int64_t stride, dilation, kernel, taps;
    Dim first, size; /* what the result keeps of the interleaved phases */
} Phases;

static Phases phases_of(Importer *im, const Sliding *s, int axis, Dim extent, int64_t kernel) {
    Arena *arena = im->arena;
    Sliding plain = *s;
    plain.padding = PADDING_EXPLICIT;
    WindowAxis w = lower_sliding_axis(im, &plain, axis, extent, kernel).window;
    int64_t span = (kernel - 1) * w.dilation + 1;
    int64_t extra = s->output_padding.count ? s->output_padding.items[axis] : 0;
    Dim stretched = dim_mul(arena, extent, dim_of(w.stride));
    Dim full = dim_add(arena, stretched, dim_of(span - w.stride + extra));
    Phases p = {w.stride, w.dilation,
                kernel,   (span + w.stride - 1) / w.stride,
                w.before, dim_sub(arena, full, dim_add(arena, w.before, w.after))};
    if (!s->output_size.count && s->padding == PADDING_EXPLICIT)
        return p;
    p.size = s->output_size.count ? s->output_size.items[axis] : stretched;
    Dim surplus = dim_max(arena, dim_sub(arena, full, p.size), dim_of(0));
    p.first =
        dim_div(arena, dim_add(arena, surplus, dim_of(s->padding != PADDING_SAME)), dim_of(2));
    return p;
}

/* Pads so that the convolution makes just the places that are kept, and moves p->first to suit. */
static SlidingAxis phase_axis(Arena *arena, Phases *p, Dim extent) {
    int64_t skipped = dim_is_constant(p->first) ? p->first.value / p->stride : 0;
    skipped = skipped < p->taps - 1 ? skipped : p->taps - 1;
    Dim end = dim_ceil_div(arena, dim_add(arena, p->first, p->size), dim_of(p->stride));
    Dim after = dim_max(arena, dim_sub(arena, end, extent), dim_of(0));
    p->first = dim_sub(arena, p->first, dim_of(skipped * p->stride));
    Dim count = dim_add(arena, extent, dim_sub(arena, after, dim_of(skipped)));
    return (SlidingAxis){{1, 1, dim_of(p->taps - 1 - skipped), after}, p->taps, 0, count};
}

/* The cell of the flattened kernel for a phase and a tap, or -1 where there is none. */
static int64_t kernel_cell(const Phases *p, int spatial, int64_t phase, int64_t tap) {
    int64_t cell = 0, stride = 1;
    for (int i = spatial - 1; i >= 0; i--) {
        int64_t offset = (p[i].taps - 1 - tap % p[i].taps) * p[i].stride + phase % p[i].stride;
        if (offset % p[i].dilation || offset / p[i].dilation >= p[i].kernel)
            return -1;
        cell += offset / p[i].dilation * stride;
        stride *= p[i].kernel;
        phase /= p[i].stride;
        tap /= p[i].taps;
    }
    return cell;
}

static Tensor kernel_cells(Importer *im, const Phases *p, int spatial) {
    int64_t phases = 1, taps = 1;
    for (int i = 0; i < spatial; i++) {
        if (p[i].stride * p[i].taps > MAX_SUBPIXEL_TAPS / (phases * taps))
            import_refuse(im, "its strides and kernel are too large");
        phases *= p[i].stride;
        taps *= p[i].taps;
    }
    Tensor cells = tensor_create(im->arena, ELEM_I64, 2, (int64_t[]){phases, taps});
    for (int64_t i = 0; i < phases * taps; i++)
        tensor_set_int(&cells, i, kernel_cell(p, spatial, i / taps, i % taps));
    return cells;
}

/* Gives the filter output channels in the order [group, phase, channel]. */
static void spread_over_phases(Importer *im, Filter *f, const Phases *p) {
    const Type *w = &f->weight->type;
    Dim groups = dim_of(f->groups), inputs = dim_of(w->dim[0].value / f->groups),
        outputs = w->dim[1];
    Tensor cells = kernel_cells(im, p, w->rank - 2);
    Value *weight = lower_reshape(
        im, f->weight, DIMS(groups, inputs, outputs, type_product(im->arena, w, 2, w->rank)));
    weight = lower_pad_axis(im, weight, -1, dim_of(0), dim_of(1), NULL);
    weight = lower_gather(im, weight, lower_const(im, cells), -1);
    weight = lower_transpose(im, weight, INTS(0, 3, 2, 4, 1));
    Type shape = {.rank = 1, .dim = {type_product(im->arena, &weight->type, 0, 3)}};
    for (int i = 0; i < w->rank - 2; i++)
        lower_push(im, &shape, dim_of(p[i].taps));
    lower_push(im, &shape, inputs);
    f->weight = lower_reshape(im, lower_folded(im, weight), type_shape(&shape));
    if (!f->bias)
        return;
    f->bias = lower_reshape(im, f->bias, DIMS(groups, dim_of(1), outputs));
    f->bias = lower_expand(im, f->bias, DIMS(groups, dim_of(cells.shape[0]), outputs));
    f->bias = lower_flatten(im, f->bias, 0, 3);
}

/* Depth to space: [batch * places, places..., group, phases..., channel] is interleaved. */
static Value *interleave(Importer *im, Value *y, const Phases *p, int64_t groups, Dim outputs) {
    int spatial = y->type.rank - 2, count = 0;
    Type split = lower_flatten(im, y, 0, 2)->type, merged = y->type;
    int64_t order[MAX_RANK];
    split.dim[spatial] = dim_of(groups);
    for (int i = 0; i < spatial; i++) {
        lower_push(im, &split, dim_of(p[i].stride));
        order[count++] = i;
        order[count++] = spatial + 1 + i;
        merged.dim[1 + i] = dim_mul(im->arena, merged.dim[1 + i], dim_of(p[i].stride));
    }
    lower_push(im, &split, outputs);
    order[count++] = spatial;
    order[count++] = 2 * spatial + 1;
    merged.dim[spatial + 1] = dim_mul(im->arena, outputs, dim_of(groups));
    if (type_same_shape(&merged, &y->type))
        return y;
    y = lower_transpose(im, lower_reshape(im, y, type_shape(&split)), (Ints){count, order});
    return lower_reshape(im, y, type_shape(&merged));
}

Value *lower_conv_transpose(Importer *im, Value *x, Value *weight, Value *bias, int64_t groups,
                            const Sliding *s) {
    x = lower_sliding_input(im, x, s);
    check_weight(im, x, weight, groups);
    int spatial = x->type.rank - 2;
    Filter f = {weight, bias, groups};
    Phases p[MAX_SPATIAL] = {0};
    for (int i = 0; i < spatial; i++) {
        p[i] = phases_of(im, s, i, x->type.dim[1 + i], weight->type.dim[2 + i].value);
        f.axes[i] = phase_axis(im->arena, &p[i], x->type.dim[1 + i]);
    }
    spread_over_phases(im, &f, p);
    Value *y = interleave(im, convolve(im, x, &f), p, groups, weight->type.dim[1]);
    for (int i = 0; i < spatial; i++)
        y = lower_take(im, y, 1 + i, p[i].first, p[i].size, 1);
    return lower_channels_back(im, y, s->channels_last);
}
