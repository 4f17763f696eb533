/* The operators that frameworks share, in terms of ours. As in importer.h, nothing here returns on
 * failure. An axis or a list of axes may be negative, counting from the end. */
#ifndef QCC_COMPILER_IMPORT_LOWER_H
#define QCC_COMPILER_IMPORT_LOWER_H

#include "compiler/import/importer.h"
#include "compiler/import/stored.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/recurrent.h"
#include "ir/ops/reduction.h"
#include "ir/ops/resize.h"
#include "ir/ops/window.h"

/* Nodes and constants: lower.c and lower_formula.c. */

/* As in LOWER(im, OP_ADD, NULL, a, b). */
#define LOWER(im, op, attrs, ...) import_built(im, BUILD((im)->g, op, attrs, __VA_ARGS__))
/* For operators with several results. */
Node *lower_node(Importer *im, Opcode op, const void *attrs, int in_count, Value *const *in);
Value *lower_unary(Importer *im, Opcode op, Value *x);
/* A unary operator with its alpha and beta. */
Value *lower_activation(Importer *im, Opcode op, Value *x, float alpha, float beta);
Value *lower_binary(Importer *im, Opcode op, Value *a, Value *b);
/* x op number, in the type of x. Adding 0 or multiplying by 1 gives x itself. */
Value *lower_with_number(Importer *im, Opcode op, Value *x, double number);
/* x > number */
Value *lower_exceeds(Importer *im, Value *x, double number);
/* The first operand op the second, that op the third, and so on. */
Value *lower_chain(Importer *im, Opcode op, Values operands);
Value *lower_select(Importer *im, Value *condition, Value *if_true, Value *if_false);
/* Either bound may be NULL, and need not be constant. */
Value *lower_clip(Importer *im, Value *x, Value *low, Value *high);
Value *lower_cast(Importer *im, Value *x, Elem to);
/* An integer that qcc holds in a wider type wraps around as the model's own would. */
Value *lower_cast_like_stored(Importer *im, Value *x, StoredType to);
/* floor, ceil or, for OP_CAST, the integer part, as `to`. Keeps a scaled extent such as
 * floor(height * 0.5) known. */
Value *lower_to_whole(Importer *im, Opcode op, Value *x, Elem to);

typedef enum {
    FORMULA_SQUARE,
    FORMULA_RECIPROCAL,
    FORMULA_RSQRT,
    FORMULA_SOFTSIGN,
    FORMULA_IS_INF,
    FORMULA_IS_FINITE,
    FORMULA_EXPM1,
    FORMULA_LOG1P,
    FORMULA_SINH,
    FORMULA_COSH,
    FORMULA_ASINH,
    FORMULA_ACOSH,
    FORMULA_ATANH,
} Formula;

Value *lower_formula(Importer *im, Formula formula, Value *x);

Value *lower_const(Importer *im, Tensor t);
Value *lower_scalar(Importer *im, Elem elem, double value);
Value *lower_dim(Importer *im, Elem elem, Dim value);
Value *lower_vector(Importer *im, Elem elem, Dims values);
Value *lower_filled(Importer *im, Elem elem, double value, Dims shape);
/* 0, 1, 2... as i64. */
Value *lower_iota(Importer *im, Dims shape);
/* start, start + step... short of `limit`, in the type of `start`. */
Value *lower_range(Importer *im, Value *start, Value *limit, Value *step);
/* A plain const with the data of v if constants alone decide it, else v. */
Value *lower_folded(Importer *im, Value *v);
/* Appends an extent, within the limit on ranks. */
void lower_push(Importer *im, Type *t, Dim extent);

/* Moving elements: lower_shape.c, lower_index.c and lower_scale.c. */

Value *lower_reshape(Importer *im, Value *x, Dims shape);
/* One extent may be -1, for what is left. With `zero_copies` a 0 is the extent of x there. */
Value *lower_reshape_like_numpy(Importer *im, Value *x, Dims shape, bool zero_copies);
/* Merges the axes from `begin` up to `end`, neither negative, into one. */
Value *lower_flatten(Importer *im, Value *x, int begin, int end);
Value *lower_as_vector(Importer *im, Value *x);
/* The matrix whose rows are the axes before `axis`, which may equal the rank. */
Value *lower_as_matrix(Importer *im, Value *x, int64_t axis);
/* With no axes, drops all those of extent 1. */
Value *lower_squeeze(Importer *im, Value *x, Ints axes);
/* The axes are positions in the result. */
Value *lower_unsqueeze(Importer *im, Value *x, Ints axes);
/* Gives x the rank `rank`, with its own axes from `axis` on: a bias lined up with its channels. */
Value *lower_align(Importer *im, Value *x, int64_t axis, int rank);
Value *lower_transpose(Importer *im, Value *x, Ints perm);
Value *lower_move_axis(Importer *im, Value *x, int64_t from, int64_t to);
/* Broadcasts x and the shape against each other. */
Value *lower_expand(Importer *im, Value *x, Dims shape);
/* Ranks that differ are lined up at the end. */
Value *lower_tile(Importer *im, Value *x, Dims repeats);
Value *lower_concat(Importer *im, Values parts, int64_t axis);
Value *lower_concat_two(Importer *im, Value *a, Value *b, int64_t axis);
/* Joins along a new axis. */
Value *lower_stack(Importer *im, Values parts, int64_t axis);

typedef struct {
    int64_t block;
    bool channels_last;
    bool channel_major; /* the depth is [channel, row, column], not [row, column, channel] */
} Blocks;

Value *lower_depth_to_space(Importer *im, Value *x, Blocks blocks);
Value *lower_space_to_depth(Importer *im, Value *x, Blocks blocks);

/* `size` elements from `start` by `step`, all within x. */
Value *lower_take(Importer *im, Value *x, int64_t axis, Dim start, Dim size, int64_t step);
/* Python's x[start:end:step] on each of `axes`; pass INT64_MAX or INT64_MIN for an open end.
 * No axes means the first ones, and no steps means 1. */
Value *lower_slice(Importer *im, Value *x, Ints axes, Dims starts, Dims ends, Ints steps);
Value *lower_flip(Importer *im, Value *x, Ints axes);
/* One size may be -1, for what is left. */
Values lower_split(Importer *im, Value *x, int64_t axis, Dims sizes);
/* The last part is shorter if the extent does not divide. */
Values lower_split_evenly(Importer *im, Value *x, int64_t axis, int64_t count);
/* An amount for each axis; negative ones crop. `value` has one element, or is NULL for 0. */
Value *lower_pad(Importer *im, Value *x, Dims before, Dims after, PadMode mode, Value *value);
Value *lower_pad_axis(Importer *im, Value *x, int64_t axis, Dim before, Dim after, Value *value);
/* Parts a list that has the two amounts of each of `count` axes in turn. */
void lower_amount_pairs(Importer *im, Dims pairs, int count, Dims *before, Dims *after);
Value *lower_gather(Importer *im, Value *x, Value *indices, int64_t axis);
Value *lower_scatter_nd(Importer *im, Value *x, Value *indices, Value *updates, ScatterMode mode);
/* The coordinates of the elements that are not 0, a row for each. */
Value *lower_non_zero(Importer *im, Value *x);
/* `axis` is the new one. An index outside 0..depth-1, a negative one too, gives `off` alone. */
Value *lower_one_hot(Importer *im, Value *indices, Dim depth, int64_t axis, Value *off, Value *on);
/* For each cell of a matrix, its column less its row. */
Value *lower_diagonals(Importer *im, Dim rows, Dim columns);
/* Zeroes what is below (if `upper`) or above diagonal k of each matrix; k is an i64 scalar. */
Value *lower_triangle(Importer *im, Value *x, Value *k, bool upper);
/* floor(extent * scale), as frameworks compute it in f32. */
Dim lower_scaled_extent(Importer *im, Dim extent, float scale);
/* If `attrs.shape` is empty, it follows from `attrs.scales`, and aligned corners are those of
 * that whole shape. */
Value *lower_resize(Importer *im, Value *x, ResizeAttrs attrs);

typedef enum { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION } Outside;

typedef struct {
    ResizeMode mode;
    Outside outside;
    bool align_corners;
} Sampling;

/* x, with channels first, at the points of `grid`, whose coordinates run from -1 to 1. */
Value *lower_grid_sample(Importer *im, Value *x, Value *grid, Sampling s);

/* Sliding windows: lower_sliding.c, lower_conv.c and lower_pool.c. */

enum { MAX_SPATIAL = 3 };

typedef enum {
    PADDING_EXPLICIT,
    PADDING_SAME,       /* ceil(extent / stride) places; the odd cell goes last */
    PADDING_SAME_LOWER, /* the odd cell goes first */
} Padding;

typedef enum {
    CEIL_NONE,
    CEIL_INSIDE, /* rounds the number of places up, but no window starts beyond the image */
    CEIL_ALWAYS,
    CEIL_TO_ONE, /* rounds down, but an image smaller than the kernel still has one place */
} CeilMode;

/* Each list has an entry for each spatial axis, or is empty for the default. */
typedef struct {
    bool channels_last;
    Ints strides, dilations;
    Padding padding;
    Ints before, after;
    /* Pools only. */
    Ints kernel;
    CeilMode ceil;
    bool count_padding;
    /* Transposed convolutions only. An output size overrides the amounts of padding. */
    Ints output_padding;
    Dims output_size;
} Sliding;

/* Sets `before` and `after` from a list that has the two amounts of each axis in turn. */
void lower_padding_pairs(Importer *im, Sliding *s, Ints pairs);

/* One spatial axis, resolved. `window.after` includes the overhang of a ceil mode. */
typedef struct {
    WindowAxis window;
    int64_t kernel, overhang;
    Dim places;
} SlidingAxis;

SlidingAxis lower_sliding_axis(Importer *im, const Sliding *s, int axis, Dim extent,
                               int64_t kernel);
/* A kernel of one cell that visits every place. */
extern const SlidingAxis lower_still_axis;
Window lower_window(Importer *im, SlidingAxis down, SlidingAxis across);
/* What each cell of the kernel sees along one axis of x, which is padded already. */
Values lower_taps(Importer *im, Value *x, int axis, SlidingAxis sliding);
/* Checks `s` against x, and returns x with its channels last. */
Value *lower_sliding_input(Importer *im, Value *x, const Sliding *s);
/* Both do nothing if the framework's layout is `channels_last` already. */
Value *lower_channels_last(Importer *im, Value *x, bool channels_last);
Value *lower_channels_back(Importer *im, Value *x, bool channels_last);

/* The weight is [outputs, inputs / groups, spatial...]: from another order, get there with
 * lower_transpose, which copies nothing. The bias may be NULL. */
Value *lower_conv(Importer *im, Value *x, Value *weight, Value *bias, int64_t groups,
                  const Sliding *s);
/* The weight is [inputs, outputs / groups, spatial...]. With an output size, PADDING_SAME crops
 * the odd cell at the end and the other modes at the start. */
Value *lower_conv_transpose(Importer *im, Value *x, Value *weight, Value *bias, int64_t groups,
                            const Sliding *s);
/* OP_MAX_POOL or OP_AVG_POOL. */
Value *lower_pool(Importer *im, Opcode op, Value *x, const Sliding *s);
/* OP_REDUCE_MEAN or OP_REDUCE_MAX over the spatial axes, which stay with extent 1. */
Value *lower_global_pool(Importer *im, Opcode op, Value *x, bool channels_last);
/* OP_ADAPTIVE_AVG_POOL or OP_ADAPTIVE_MAX_POOL. */
Value *lower_adaptive_pool(Importer *im, Opcode op, Value *x, Dims size, bool channels_last);

/* Products: lower_product.c and lower_einsum.c. */

/* NumPy's matmul, after swapping the last two axes of either operand. */
Value *lower_matmul(Importer *im, Value *a, Value *b, bool transpose_a, bool transpose_b);
Value *lower_einsum(Importer *im, const char *equation, Values operands);

/* One recurrent layer: lower_recurrent.c. */

/* Weights and biases hold [directions, gates, units] rows, in any shape; a weight's last axis is
 * its columns. All but the weights may be NULL. The others are as in ir/ops/recurrent.h. */
typedef struct {
    Value *input_weight, *hidden_weight, *input_bias, *hidden_bias;
    Ints gate_order; /* for each of our gates, its position among the framework's */
    Value *hidden, *cell, *lengths, *peepholes;
    RecurrentAttrs attrs;
} Recurrent;

/* Exports spell out the default state as a zero that is expanded to the batch's size. */
bool lower_is_zero_state(Value *state);
/* OP_LSTM or OP_GRU on x[time, batch, inputs]. */
Node *lower_recurrent(Importer *im, Opcode op, Value *x, const Recurrent *r);

/* Reductions and norms: lower_reduce.c and lower_norm.c. */

Ints lower_axis_range(Importer *im, int begin, int end);
/* With no axes it gives x; lower_axis_range names them all. Takes bool for min and max. */
Value *lower_reduce(Importer *im, Opcode op, Value *x, Ints axes, bool keep_axes);
Value *lower_log_sum_exp(Importer *im, Value *x, Ints axes, bool keep_axes);
/* OP_ARG_MAX or OP_ARG_MIN. */
Value *lower_arg(Importer *im, Opcode op, Value *x, int64_t axis, bool keep_axis, bool last);
/* OP_SOFTMAX or OP_LOG_SOFTMAX. */
Value *lower_softmax(Importer *im, Opcode op, Value *x, int64_t axis);

/* The scale and the bias may be NULL. */
typedef struct {
    Value *scale, *bias;
    float epsilon;
    bool channels_last;
} Norm;

/* With a NULL mean or variance, it can only use the batch's statistics. */
Value *lower_batch_norm(Importer *im, Value *x, Norm norm, Value *mean, Value *variance,
                        bool batch_statistics);
/* Over the axes from `axis` on. The scale and bias broadcast to x, or are flat over those axes. */
Value *lower_layer_norm(Importer *im, Value *x, Norm norm, int64_t axis);
Value *lower_group_norm(Importer *im, Value *x, Norm norm, int64_t groups);
Value *lower_instance_norm(Importer *im, Value *x, Norm norm);
Value *lower_lrn(Importer *im, Value *x, LrnAttrs attrs, bool channels_last);

#endif
