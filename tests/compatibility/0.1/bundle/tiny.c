/* tiny.c: written by qcc, and replaced by the next compile. */
#include "tiny.h"

#include <math.h>
#include <qcc/program.h>

#if QCC_PROGRAM_VERSION < 1
#error "this bundle needs a later qcc runtime"
#endif

extern const struct QccKernel qcc_kernel_transpose;
extern const struct QccKernel qcc_kernel_conv;
extern const struct QccKernel qcc_kernel_reduce_mean;
extern const struct QccKernel qcc_kernel_reshape;
extern const struct QccKernel qcc_kernel_linear;
extern const struct QccKernel qcc_kernel_mul;

/* The sizes that vary. */
static const QccExpr exprs[] = {
    [0] = {QCC_EXPR_SYMBOL, 1, 0, "batch"},
};

/* Scales and zero points, in the weights. */
static const QccScales scales[] = {
    [0] = {.count = 3, .offset = 64},
    [1] = {.count = 8, .offset = 128},
};

/* Types, shapes and lifetimes. */
static const QccTensorDesc tensors[] = {
    /* image */
    [0] = {QCC_TENSOR_INPUT, QCC_F32, .rank = 4, .shape = {QCC_EXPR(0), 3, 8, 8}, .last_use = 0},
    [1] = {QCC_TENSOR_RESULT, QCC_U8, .rank = 4, .shape = {QCC_EXPR(0), 8, 8, 3}, .scales = &scales[0], .last_use = 1},
    [2] = {QCC_TENSOR_CONSTANT, QCC_I8, .rank = 4, .shape = {8, 3, 3, 3}, .scales = &scales[1], .offset = 192, .last_use = 1},
    [3] = {QCC_TENSOR_CONSTANT, QCC_F32, .rank = 1, .shape = {8}, .offset = 448, .last_use = 1},
    [4] = {QCC_TENSOR_RESULT, QCC_F32, .rank = 4, .shape = {QCC_EXPR(0), 8, 8, 8}, .last_use = 2},
    [5] = {QCC_TENSOR_RESULT, QCC_F32, .rank = 4, .shape = {QCC_EXPR(0), 1, 1, 8}, .last_use = 3},
    /* e */
    [6] = {QCC_TENSOR_RESULT, QCC_F32, .rank = 2, .shape = {QCC_EXPR(0), 8}, .last_use = 4},
    [7] = {QCC_TENSOR_CONSTANT, QCC_F32, .rank = 2, .shape = {4, 8}, .offset = 512, .last_use = 4},
    /* g */
    [8] = {QCC_TENSOR_RESULT, QCC_F32, .rank = 2, .shape = {QCC_EXPR(0), 4}, .last_use = 5},
    [9] = {QCC_TENSOR_CONSTANT, QCC_F32, .rank = 0, .offset = 640, .last_use = 5},
    /* scores */
    [10] = {QCC_TENSOR_RESULT, QCC_F32, .rank = 2, .shape = {QCC_EXPR(0), 4}, .last_use = 6},
};

/* What a run takes. */
static const QccPortDesc inputs[] = {
    {.name = "image", .tensor = 0},
};

/* What a run gives. */
static const QccPortDesc outputs[] = {
    {.name = "scores", .tensor = 10},
};

/* The kernel calls, in order. */
static const QccStep steps[] = {
    /* 0: transpose f32[batch, 3, 8, 8] -> u8[batch, 8, 8, 3] */
    {&qcc_kernel_transpose, "stem",
     QCC_IN(0), QCC_OUT(1),
     QCC_PARAMS(QCC_INTS("perm", 0, 2, 3, 1))},

    /* 1: conv u8[batch, 8, 8, 3], i8[8, 3, 3, 3], f32[8] -> f32[batch, 8, 8, 8] */
    {&qcc_kernel_conv, "stem, norm, relu",
     QCC_IN(1, 2, 3, QCC_OMITTED), QCC_OUT(4),
     QCC_PARAMS(QCC_INTS("pad_before", 1, 1),
                QCC_INTS("pad_after", 1, 1),
                QCC_CHOICE("act", "relu"))},

    /* 2: reduce_mean f32[batch, 8, 8, 8] -> f32[batch, 1, 1, 8] */
    {&qcc_kernel_reduce_mean, "pool",
     QCC_IN(4), QCC_OUT(5),
     QCC_PARAMS(QCC_INTS("axes", 1, 2))},

    /* 3: reshape f32[batch, 1, 1, 8] -> f32[batch, 8] */
    {&qcc_kernel_reshape, "flat",
     QCC_IN(5), QCC_OUT(6),
     QCC_PARAMS(QCC_DIMS("shape", QCC_EXPR(0), 8))},

    /* 4: linear f32[batch, 8], f32[4, 8] -> f32[batch, 4] */
    {&qcc_kernel_linear, "head, tanh",
     QCC_IN(6, 7, QCC_OMITTED, QCC_OMITTED), QCC_OUT(8),
     QCC_PARAMS(QCC_CHOICE("act", "tanh"))},

    /* 5: mul f32[batch, 4], f32[] -> f32[batch, 4] */
    {&qcc_kernel_mul, "halve",
     QCC_IN(8, 9), QCC_OUT(10)},
};

const QccProgram tiny_program = {
    .version = QCC_PROGRAM_VERSION,
    .exprs = exprs,
    .expr_count = 1,
    .scales = scales,
    .scales_count = 2,
    .tensors = tensors,
    .tensor_count = 11,
    .inputs = inputs,
    .input_count = 1,
    .outputs = outputs,
    .output_count = 1,
    .steps = steps,
    .step_count = 6,
    .weights_size = 768,
    .weights_checksum = UINT64_C(0x89768799a6d3d82b),
};

const QccFraming tiny_framing = {
    .input = 0,
    .type = QCC_F32,
    .rank = 4,
    .height_axis = 2,
    .channel_axis = 1,
    .channels = 3,
    .pixels = QCC_PIXELS_RGB,
    .fit = QCC_FIT_STRETCH,
    .filter = QCC_FILTER_BILINEAR,
    .fixed = {8, 8},
    .mean = {0.0f, 0.0f, 0.0f},
    .std = {1.0f, 1.0f, 1.0f},
    .padding = {0.44705883f, 0.44705883f, 0.44705883f},
};
