/* Sampling on a grid: a weighted sum of gathers, one for each corner around a point. */
#include "compiler/import/lower.h"

enum { MAX_TAPS = 4 };

/* The cells around each point along one axis, and their weights: [batch, points]. */
typedef struct {
    int count;
    Value *cell[MAX_TAPS], *weight[MAX_TAPS];
} Taps;

static Value *affine(Importer *im, Value *x, double scale, double shift) {
    return lower_with_number(im, OP_ADD, lower_with_number(im, OP_MUL, x, scale), shift);
}

/* From -1..1 to cells, where `last` is the last one. */
static Value *in_cells(Importer *im, Value *point, Value *last, Sampling s) {
    Value *width = lower_with_number(im, OP_ADD, last, s.align_corners ? 0 : 1);
    Value *at = lower_binary(im, OP_MUL, lower_with_number(im, OP_ADD, point, 1), width);
    return affine(im, at, 0.5, s.align_corners ? 0 : -0.5);
}

/* Mirrors about the outer cells' centres if corners are aligned, else about their edges. */
static Value *reflected(Importer *im, Value *at, Value *last, Sampling s) {
    double margin = s.align_corners ? 0 : 0.5;
    Value *width =
        lower_with_number(im, OP_MAX, lower_with_number(im, OP_ADD, last, 2 * margin), 1);
    at = lower_binary(im, OP_MOD, lower_with_number(im, OP_ADD, at, margin),
                      lower_with_number(im, OP_MUL, width, 2));
    at = lower_binary(im, OP_SUB, width,
                      lower_unary(im, OP_ABS, lower_binary(im, OP_SUB, at, width)));
    return lower_with_number(im, OP_SUB, at, margin);
}

static Value *polynomial(Importer *im, Value *x, const double coefficients[4]) {
    Value *y = affine(im, x, coefficients[0], coefficients[1]);
    for (int i = 2; i < 4; i++)
        y = lower_with_number(im, OP_ADD, lower_binary(im, OP_MUL, y, x), coefficients[i]);
    return y;
}

static Value *tap_weight(Importer *im, Value *fraction, ResizeMode mode, int tap) {
    /* Keys' kernel with a = -0.75, as polynomials in the fraction, highest power first. */
    static const double cubic[MAX_TAPS][4] = {
        {-0.75, 1.5, -0.75, 0}, {1.25, -2.25, 0, 1}, {-1.25, 1.5, 0.75, 0}, {0.75, -0.75, 0, 0}};
    if (mode == RESIZE_CUBIC)
        return polynomial(im, fraction, cubic[tap]);
    if (mode == RESIZE_LINEAR)
        return tap ? fraction : affine(im, fraction, -1, 1);
    return lower_scalar(im, ELEM_F32, 1);
}

static Taps axis_taps(Importer *im, Value *point, Dim extent, Sampling s) {
    Value *zero = lower_scalar(im, ELEM_F32, 0);
    Value *last = lower_dim(im, ELEM_F32, dim_sub(im->arena, extent, dim_of(1)));
    Value *at = in_cells(im, point, last, s);
    Value *base = lower_unary(im, s.mode == RESIZE_NEAREST ? OP_ROUND : OP_FLOOR, at);
    Value *fraction = lower_binary(im, OP_SUB, at, base);
    Taps taps = {1 << s.mode};
    for (int i = 0; i < taps.count; i++) {
        Value *cell = lower_with_number(im, OP_ADD, base, s.mode == RESIZE_CUBIC ? i - 1 : i);
        cell = s.outside == OUTSIDE_REFLECTION ? reflected(im, cell, last, s) : cell;
        Value *inside = lower_clip(im, cell, zero, last);
        taps.cell[i] = lower_cast(im, inside, ELEM_I64);
        taps.weight[i] = tap_weight(im, fraction, s.mode, i);
        if (s.outside == OUTSIDE_ZEROS)
            taps.weight[i] =
                lower_select(im, lower_binary(im, OP_EQUAL, cell, inside), taps.weight[i], zero);
    }
    return taps;
}

/* [batch, points, channels] from x[batch, spatial..., channels]. */
static Value *corner(Importer *im, Value *x, const Taps *axes, int index) {
    Values cells = {0};
    Value *weight = NULL;
    for (int i = 0; i < x->type.rank - 2; i++) {
        int tap = index % axes[i].count;
        index /= axes[i].count;
        LIST_PUSH(im->arena, &cells, axes[i].cell[tap]);
        weight =
            weight ? lower_binary(im, OP_MUL, weight, axes[i].weight[tap]) : axes[i].weight[tap];
    }
    Value *picked = LOWER(im, OP_GATHER_ND, &(GatherNdAttrs){1}, x, lower_stack(im, cells, -1));
    return lower_binary(im, OP_MUL, picked, lower_unsqueeze(im, weight, INTS(-1)));
}

Value *lower_grid_sample(Importer *im, Value *x, Value *grid, Sampling s) {
    x = lower_sliding_input(im, x, &(Sliding){0});
    int spatial = x->type.rank - 2, corners = 1;
    Type shape = grid->type;
    if (shape.rank != x->type.rank || !dim_is(shape.dim[spatial + 1], spatial))
        import_fail(im, "the grid %s does not fit %d spatial axes", type_text(im->arena, &shape),
                    spatial);
    grid = lower_flatten(im, grid, 1, spatial + 1);
    Taps axes[MAX_SPATIAL] = {0};
    for (int i = 0; i < spatial; i++) {
        Value *point = lower_take(im, grid, 2, dim_of(spatial - 1 - i), dim_of(1), 1);
        axes[i] = axis_taps(im, lower_squeeze(im, point, INTS(2)), x->type.dim[1 + i], s);
        corners *= axes[i].count;
    }
    Value *y = corner(im, x, axes, 0);
    for (int i = 1; i < corners; i++)
        y = lower_binary(im, OP_ADD, y, corner(im, x, axes, i));
    shape.dim[spatial + 1] = x->type.dim[spatial + 1];
    return lower_channels_back(im, lower_reshape(im, y, type_shape(&shape)), false);
}
