/* What PaddleSlim writes. A scale there is the greatest magnitude, not the step. */
#include "compiler/import/lower_quantized.h"
#include "compiler/import/paddle/paddle.h"
#include "ir/eval.h"

#include <inttypes.h>
#include <math.h>

enum { ROUND_THEN_CLIP, CLIP_THEN_ROUND };

static int64_t greatest_step(Importer *im, int64_t bits) {
    if (bits < 2 || bits > 16)
        import_refuse(im, "%" PRId64 " bits are not supported", bits);
    return ((int64_t)1 << (bits - 1)) - 1;
}

static void skip_training_attrs(Importer *im) {
    import_attr(im, "moving_rate");
    import_attr(im, "window_size");
}

static Grid grid_of(Importer *im, Value *peaks, int64_t axis, int usual_rounding) {
    int64_t most = greatest_step(im, import_int(im, "bit_length", 8));
    int64_t least = import_int(im, "qmin", -most - 1);
    most = import_int(im, "qmax", most);
    if (most < 1 || most > INT16_MAX || least != -most - 1)
        import_refuse(im, "the range %" PRId64 " to %" PRId64 " is not that of an integer type",
                      least, most);
    Floats given = import_known_floats(im, peaks, "the scale");
    float *steps = NEW_ARRAY(im->arena, float, given.count);
    /* Paddle too gives a tensor that was always zero a small scale. */
    for (int i = 0; i < given.count; i++)
        steps[i] = (given.items[i] != 0 ? given.items[i] : 1e-8f) / (float)most;
    bool narrow = import_int(im, "round_type", usual_rounding) != ROUND_THEN_CLIP;
    skip_training_attrs(im);
    return (Grid){.scale = {given.count, steps},
                  .axis = axis,
                  .least = least + narrow,
                  .most = most,
                  .ties = narrow ? TIES_AWAY : TIES_EVEN};
}

/* Paddle's kernels take the operand ZeroPoint, and ignore it. */
static void linear(Importer *im) {
    Grid grid =
        grid_of(im, import_slot(im, "Scale"), import_int(im, "quant_axis", 0), ROUND_THEN_CLIP);
    Value *x = paddle_x(im);
    bool quantizes = im->argument;
    if (!import_int(im, "only_observer", 0))
        x = (quantizes ? lower_quantize : lower_dequantize)(im, x, &grid);
    paddle_result(im, x);
}

enum { IN_STEPS = 1, MEASURES = 2, BY_CHANNEL = 4 };

static Value *measured_peaks(Importer *im, Value *x, int64_t axis) {
    if (!value_known_tensor(x))
        import_refuse(im, "it measures its scale in each run; quantize activations with "
                          "moving_average_abs_max or range_abs_max");
    x = im->argument & BY_CHANNEL ? lower_as_matrix(im, lower_move_axis(im, x, axis, 0), 1)
                                  : lower_as_matrix(im, x, 0);
    return lower_reduce(im, OP_REDUCE_MAX, lower_unary(im, OP_ABS, x), INTS(1), false);
}

static void fake_quantize(Importer *im) {
    Value *x = paddle_x(im);
    int64_t axis = import_int(im, "quant_axis", 0);
    Value *peaks =
        im->argument & MEASURES ? measured_peaks(im, x, axis) : import_slot(im, "InScale");
    Grid grid = grid_of(im, peaks, axis, CLIP_THEN_ROUND);
    if (!(im->argument & IN_STEPS))
        x = lower_fake_quantize(im, x, &grid);
    else if (value_known_tensor(x))
        x = lower_quantize(im, x, &grid);
    else /* a plain factor, which goes into the weights of the layer that follows */
        x = lower_with_number(im, OP_MUL, lower_fake_quantize(im, x, &grid),
                              1.0 / grid.scale.items[0]);
    paddle_result(im, x);
    import_slot_result(im, "OutScale", peaks);
}

static void fake_dequantize(Importer *im) {
    Value *scale = lower_reshape(im, import_slot(im, "Scale"), (Dims){0});
    scale = lower_with_number(im, OP_DIV, scale, import_float(im, "max_range", 127));
    paddle_result(im, lower_binary(im, OP_MUL, paddle_x(im), lower_folded(im, scale)));
}

/* With one scale it is for a weight. With two, the weight's and the input's, it follows a layer. */
static void channel_dequantize(Importer *im) {
    Values scales = import_slot_list(im, "Scales");
    Ints bits = import_ints(im, "quant_bits");
    int64_t weight_axis = import_int(im, "quant_axis", 0);
    int64_t result_axis = import_int(im, "x_num_col_dims", 1);
    if (scales.count < 1 || scales.count > 2 || bits.count < scales.count)
        import_fail(im, "it has %d scales and %d widths", scales.count, bits.count);
    Value *x = paddle_x(im), *factor = NULL;
    for (int i = 0; i < scales.count; i++) {
        Value *step = lower_with_number(im, OP_DIV, scales.items[i],
                                        (double)greatest_step(im, bits.items[i]));
        factor = factor ? lower_binary(im, OP_MUL, factor, step) : step;
    }
    factor = lower_align(im, factor, scales.count == 1 ? weight_axis : result_axis, x->type.rank);
    paddle_result(im, lower_binary(im, OP_MUL, x, lower_folded(im, factor)));
}

static void observer(Importer *im) {
    skip_training_attrs(im);
    paddle_result(im, paddle_x(im));
}

static const char weights[] = "of weights";

const ImportRow paddle_quantized_rows[] = {
    {"dequantize_linear", linear, false},
    {"fake_channel_wise_dequantize_max_abs", channel_dequantize},
    {"fake_channel_wise_quantize_abs_max", fake_quantize, IN_STEPS | MEASURES | BY_CHANNEL,
     weights},
    {"fake_channel_wise_quantize_dequantize_abs_max", fake_quantize, MEASURES | BY_CHANNEL,
     weights},
    {"fake_dequantize_max_abs", fake_dequantize},
    {"fake_quantize_abs_max", fake_quantize, IN_STEPS | MEASURES, weights},
    {"fake_quantize_dequantize_abs_max", fake_quantize, MEASURES, weights},
    {"fake_quantize_dequantize_moving_average_abs_max", fake_quantize},
    {"fake_quantize_moving_average_abs_max", fake_quantize, IN_STEPS},
    {"fake_quantize_range_abs_max", fake_quantize, IN_STEPS},
    {"moving_average_abs_max_scale", observer},
    {"quantize_linear", linear, true},
    {0},
};
