/* Depthwise convolution. The rows under a window are interleaved so that a cell holds one channel
 * of a column, and a 3x3 kernel takes three dot products where it would take nine multiplies. */
#include "runtime/cpu/layer/layer.h"
#include "runtime/cpu/rows.h"

enum {
    MOST_PIXELS = 240,      /* of a row, in one piece */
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

static int choose_fold(const QccLayer *layer, const QccLayerShape *s) {
    const QccProducts *simd = layer->products;
    int best = 1;
    double least = INFINITY;
    for (int fold = 1; fold <= (s->x.stride == 1 ? layer->most_fold : 1); fold++) {
        /* A vector's loads and products, and a panel's packing and call. */
        int64_t vectors = qcc_ceil_div(fold * s->outputs, simd->lanes),
                panels = qcc_ceil_div(fold * s->outputs, simd->panel);
        int64_t rest = s->x.out % fold, rows = s->x.out / fold;
        double cycles =
            (double)(rows * (vectors * (tap_count(layer, s) + 3) + panels * 6) + panels * 60) +
            (double)(qcc_ceil_div(rest * s->outputs, simd->panel) * 120);
        best = cycles < least ? fold : best;
        least = fmin(cycles, least);
    }
    return best;
}

static size_t packed_bytes(const QccLayer *layer, const QccLayerShape *s) {
    int64_t columns = qcc_round_up(s->outputs * layer->fold, layer->products->lanes);
    return (size_t)(columns * tap_count(layer, s) * QCC_CELL_BYTES);
}

static double cost(const QccLayer *layer, const QccLayerShape *s) {
    (void)layer;
    return qcc_layer_is_depthwise(s) ? 0 : INFINITY;
}

static void pack(const QccLayer *layer, const QccLayerShape *s, const void *weights) {
    int64_t panel = layer->products->panel, columns = s->outputs * layer->fold;
    for (int64_t k = 0; k < columns * s->depth; k++) {
        int64_t c = k / s->depth, y = k % s->depth / s->x.kernel, x = k % s->x.kernel,
                first = c - c % panel;
        int64_t width = qcc_round_up(qcc_min(panel, columns - first), layer->products->lanes);
        int64_t cell =
            first * tap_count(layer, s) + (y / layer->cell * s->x.kernel + x) * width + c % panel;
        int64_t at = cell * layer->cell + y % layer->cell, i = k % (s->outputs * s->depth);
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
    return qcc_round_up(qcc_ceil_div(s->x.out, qcc_ceil_div(s->x.out, most)), plan->layer.fold);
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
    qcc_scratch_take(call, taps * (int64_t)sizeof(ptrdiff_t));
    plan->scratch_parts[0] = qcc_scratch_take(call, set_bytes(plan));
    plan->scratch_parts[1] = qcc_scratch_take(call, set_bytes(plan) * row_sets(&plan->layer, s));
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

/* Computes `rows` of folded pixels, the first `width` channels of each. */
static void compute(const QccLayer *layer, const QccTarget *target, QccMultiply m, int64_t rows,
                    int64_t width) {
    int64_t step = layer->epilogue.bounded ? width : layer->products->block;
    const char *const *cells = m.rows;
    const char *moved[MOST_PIXELS + QCC_MAX_BLOCK];
    m.row_count = rows;
    for (; m.channel < width; m.channel += step) {
        for (int64_t r = 0; m.channel && r < rows; r++)
            moved[r] = cells[r] + m.channel * QCC_CELL_BYTES;
        m.rows = m.channel ? moved : cells;
        m.columns = (int)qcc_min(step, width - m.channel);
        m.weights = (const char *)layer->weights + m.channel * m.segments * QCC_CELL_BYTES;
        m.initial = layer->int8 ? layer->initial + m.channel : NULL;
        qcc_layer_compute(layer, target, &m);
    }
}

/* The pixels that are left over after `whole` folded ones. The weights' panels keep the width they
 * were packed with, so each is summed whole, and only what is wanted is finished. */
static void compute_rest(const QccLayer *layer, const QccTarget *target, QccMultiply m,
                         int64_t whole, int64_t wanted, int64_t packed) {
    _Alignas(QCC_ALIGNMENT) int32_t sums[QCC_MAX_BLOCK];
    const char *first = m.rows[whole], *cells;
    m.rows = &cells;
    m.row_count = 1;
    m.sums = sums;
    for (int64_t c = 0, block = layer->products->block; c < wanted; c += block) {
        cells = first + c * QCC_CELL_BYTES;
        m.columns = (int)qcc_min(block, packed - c);
        m.weights = (const char *)layer->weights + c * m.segments * QCC_CELL_BYTES;
        m.initial = layer->int8 ? layer->initial + c : NULL;
        layer->products->multiply(&m);
        layer->epilogues->finish(target, sums, 1, whole, c, (int)qcc_min(block, wanted - c));
    }
}

/* The target, with folded pixels as its rows and starting at `pixel`. */
static QccTarget target_at(const QccCall *call, const QccLayerPlan *plan, int64_t pixel) {
    QccTarget t = qcc_layer_target(call, plan);
    t.out = qcc_view_at(call->out, pixel * t.pitch);
    if (t.residual)
        t.residual = qcc_view_at(&call->in[QCC_LAYER_RESIDUAL], pixel * t.pitch);
    t.pitch *= plan->layer.fold;
    return t;
}

static void run(QccCall *call, const QccLayerPlan *plan, QccTask task) {
    const QccLayer *layer = &plan->layer;
    const QccLayerShape *s = &plan->shape;
    char *padding = (char *)task.scratch + plan->scratch_parts[0];
    Stage stage = {plan, call->in[QCC_LAYER_INPUT].data, padding,
                   (char *)task.scratch + plan->scratch_parts[1], set_bytes(plan)};
    int64_t piece = piece_pixels(plan), fold = layer->fold, cell_bytes = s->inputs * QCC_CELL_BYTES;
    qcc_layer_pad(layer, s->inputs, layer->int8 ? 1 : 4, padding, piece_columns(s, piece));
    ptrdiff_t *offsets = task.scratch;
    const char *cells[MOST_PIXELS + QCC_MAX_BLOCK];
    QccMultiply m = {layer->cell,        .rows = cells,
                     .offsets = offsets, .segments = tap_count(layer, s),
                     .steps = 1,         .depthwise = true};
    for (int64_t t = 0; t < m.segments; t++)
        offsets[t] =
            t / s->x.kernel * stage.set_bytes + t % s->x.kernel * s->x.dilation * cell_bytes;
    for (int64_t r = 0; r < piece / fold; r++)
        cells[r] = stage.cells + r * fold * s->x.stride * cell_bytes;
    QccSpan rows = qcc_split_rows(&plan->split, task.index);
    for (int64_t r = rows.begin; r < rows.end; r++)
        for (int64_t x = 0; x < s->x.out; x += piece) {
            int64_t pixels = qcc_min(piece, s->x.out - x), whole = pixels / fold;
            interleave_piece(&stage, r / s->y.out, r % s->y.out * s->y.stride - s->y.pad_before,
                             x * s->x.stride - s->x.pad_before, piece_columns(s, pixels));
            QccTarget target = target_at(call, plan, r * s->x.out + x);
            compute(layer, &target, m, whole, fold * s->outputs);
            if (pixels % fold)
                compute_rest(layer, &target, m, whole, pixels % fold * s->outputs,
                             fold * s->outputs);
        }
}

const QccLayerAlgorithm qcc_layer_depthwise = {
    "int8 depthwise", "f32 depthwise", cost, choose_fold, packed_bytes, pack, plan_depthwise, run};
