/* Depthwise convolution. The rows under a window are interleaved so that a cell holds one channel
 * of a column, and a 3x3 kernel takes three dot products where it would take nine multiplies. */
#include "runtime/cpu/layer/depthwise.h"

#include "runtime/cpu/layer/layer.h"

enum {
    MOST_PIXELS = 32,       /* of a row, in one piece */
    PIECE_BYTES = 20 << 10, /* of interleaved cells, which should stay in the first-level cache */
    SPARE_BYTES = QCC_MAX_BLOCK * QCC_CELL_BYTES,
};

/* The kernel's rows, in sets that fill a cell. */
static int64_t row_sets(const QccLayer *layer, const QccLayerShape *s) {
    return qcc_ceil_div(s->y.kernel, layer->cell);
}

static int64_t tap_count(const QccLayer *layer, const QccLayerShape *s) {
    return row_sets(layer, s) * s->x.kernel;
}

static size_t packed_bytes(const QccLayer *layer, const QccLayerShape *s) {
    return (size_t)(qcc_round_up(s->outputs, layer->products->block) * tap_count(layer, s) *
                    QCC_CELL_BYTES);
}

static double cost(const QccLayer *layer, const QccLayerShape *s) {
    (void)layer;
    return s->groups > 1 && s->groups == s->inputs && s->groups == s->outputs ? 0 : INFINITY;
}

static void pack(const QccLayer *layer, const QccLayerShape *s, const void *weights) {
    int64_t block = layer->products->block;
    for (int64_t i = 0; i < s->outputs * s->depth; i++) {
        int64_t c = i / s->depth, y = i % s->depth / s->x.kernel, x = i % s->x.kernel;
        int64_t tap = c / block * tap_count(layer, s) + y / layer->cell * s->x.kernel + x;
        int64_t at = (tap * block + c % block) * layer->cell + y % layer->cell;
        if (layer->cell == QCC_CELL_F32)
            ((float *)layer->weights)[at] = ((const float *)weights)[i];
        else if (layer->cell == QCC_CELL_I16)
            ((int16_t *)layer->weights)[at] = (int16_t)((const int8_t *)weights)[i];
        else
            ((int8_t *)layer->weights)[at] = ((const int8_t *)weights)[i];
    }
}

static int64_t piece_pixels(const QccLayerPlan *plan) {
    const QccLayerShape *s = &plan->shape;
    int64_t columns = PIECE_BYTES / (row_sets(&plan->layer, s) * s->inputs * QCC_CELL_BYTES);
    int64_t most =
        qcc_min(qcc_max((columns - s->x.span) / s->x.stride + 1, 2 * s->x.span + 2), MOST_PIXELS);
    return qcc_ceil_div(s->x.out, qcc_ceil_div(s->x.out, most));
}

static int64_t piece_columns(const QccLayerShape *s, int64_t pixels) {
    return (pixels - 1) * s->x.stride + s->x.span;
}

static int64_t set_bytes(const QccLayerPlan *plan) {
    int64_t cells = piece_columns(&plan->shape, piece_pixels(plan)) * plan->shape.inputs;
    return qcc_round_up(cells * QCC_CELL_BYTES + SPARE_BYTES, QCC_ALIGNMENT);
}

static QccStatus plan_depthwise(QccCall *call, QccLayerPlan *plan) {
    const QccLayerShape *s = &plan->shape;
    int64_t rows = s->images * s->y.out, taps = tap_count(&plan->layer, s);
    call->tasks[0] = qcc_task_count(call, rows, s->x.out * s->outputs);
    plan->split = (QccSplit){rows, 1, call->tasks[0], 1};
    plan->scratch_parts[0] = (size_t)qcc_round_up(taps * (int64_t)sizeof(ptrdiff_t), QCC_ALIGNMENT);
    plan->scratch_parts[1] = plan->scratch_parts[0] + (size_t)set_bytes(plan);
    call->scratch_bytes =
        plan->scratch_parts[1] + (size_t)(set_bytes(plan) * row_sets(&plan->layer, s));
    return QCC_OK;
}

typedef struct {
    const QccLayerPlan *plan;
    const char *input;
    const char *padding; /* as wide as a piece */
    char *cells;
    int64_t set_bytes;
} Stage;

/* Interleaves `columns` of the padded input from `left` on, under the windows of one result row. */
static void interleave_piece(const Stage *stage, int64_t image, int64_t top, int64_t left,
                             int64_t columns) {
    const QccLayer *layer = &stage->plan->layer;
    const QccLayerShape *s = &stage->plan->shape;
    int64_t before = qcc_min(qcc_max(-left, 0), columns);
    int64_t inside = qcc_max(qcc_min(s->x.in - left, columns) - before, 0);
    int64_t bytes = s->inputs * (layer->int8 ? 1 : 4), cell_bytes = s->inputs * QCC_CELL_BYTES;
    const void *padding[] = {stage->padding, stage->padding, stage->padding, stage->padding};
    char *to = stage->cells;
    for (int64_t first = 0; first < s->y.kernel; first += layer->cell, to += stage->set_bytes) {
        const void *rows[QCC_CELL_U8];
        for (int i = 0; i < QCC_CELL_U8; i++) {
            int64_t y = top + qcc_min(first + i, s->y.kernel - 1) * s->y.dilation;
            bool within = inside && y >= 0 && y < s->y.in;
            rows[i] = within
                          ? stage->input + ((image * s->y.in + y) * s->x.in + left + before) * bytes
                          : stage->padding;
        }
        if (before)
            layer->products->interleave(layer->cell, padding, before * s->inputs, to);
        layer->products->interleave(layer->cell, rows, inside * s->inputs,
                                    to + before * cell_bytes);
        if (before + inside < columns)
            layer->products->interleave(layer->cell, padding,
                                        (columns - before - inside) * s->inputs,
                                        to + (before + inside) * cell_bytes);
    }
}

static void run(QccCall *call, const QccLayerPlan *plan, QccTask task) {
    _Alignas(QCC_ALIGNMENT) int32_t sums[MOST_PIXELS * QCC_MAX_BLOCK];
    const QccLayer *layer = &plan->layer;
    const QccLayerShape *s = &plan->shape;
    const QccDepthwise *simd = QCC_SIMD_PICK(depthwise, call->isa);
    char *padding = (char *)task.scratch + plan->scratch_parts[0];
    Stage stage = {plan, call->in[QCC_LAYER_INPUT].data, padding,
                   (char *)task.scratch + plan->scratch_parts[1], set_bytes(plan)};
    int64_t piece = piece_pixels(plan), block = layer->products->block,
            cell_bytes = s->inputs * QCC_CELL_BYTES;
    qcc_layer_pad(layer, s->inputs, 1 + 3 * !layer->int8, padding, piece_columns(s, piece));
    ptrdiff_t *offsets = task.scratch;
    QccDepthwiseRow row = {layer->cell, .taps = tap_count(layer, s),
                           .pixel_bytes = s->x.stride * cell_bytes, .offsets = offsets,
                           .sums = sums};
    for (int64_t t = 0; t < row.taps; t++)
        offsets[t] =
            t / s->x.kernel * stage.set_bytes + t % s->x.kernel * s->x.dilation * cell_bytes;
    QccTarget target = qcc_layer_target(call, plan);
    QccSpan rows = qcc_split_rows(&plan->split, task.index);
    for (int64_t r = rows.begin; r < rows.end; r++)
        for (int64_t x = 0; x < s->x.out; x += piece) {
            row.pixels = qcc_min(piece, s->x.out - x);
            interleave_piece(&stage, r / s->y.out, r % s->y.out * s->y.stride - s->y.pad_before,
                             x * s->x.stride - s->x.pad_before, piece_columns(s, row.pixels));
            for (int64_t c = 0; c < s->outputs; c += block) {
                row.width = (int)qcc_min(block, s->outputs - c);
                row.cells = stage.cells + c * QCC_CELL_BYTES;
                row.weights = (const char *)layer->weights + c * row.taps * QCC_CELL_BYTES;
                row.initial = layer->int8 ? layer->initial + c : NULL;
                simd->sum(&row);
                layer->epilogues->finish(&target, sums, row.pixels, r * s->x.out + x, c, row.width);
            }
        }
}

const QccLayerAlgorithm qcc_layer_depthwise = {
    "int8 depthwise", "f32 depthwise", cost, packed_bytes, pack, plan_depthwise, run};
