/* Convolution as a matrix product whose rows are windows of the input, read where they lie.
 * Where padding or wider elements are needed, a task first copies its band of rows. */
#include "runtime/cpu/layer/layer.h"

/* Adjacent taps of a row are one run of the input, which keeps cells full with few channels. */
static bool joins_taps(const QccLayerShape *s) {
    return s->groups == 1 && s->x.dilation == 1;
}

static QccMatrix group_matrix(const QccLayer *layer, const QccLayerShape *s) {
    int64_t segments = s->y.kernel * (joins_taps(s) ? 1 : s->x.kernel);
    return (QccMatrix){.cell = layer->cell,
                       .element_bytes = layer->int8 ? 1 : 4,
                       .columns = s->outputs / s->groups,
                       .column_stride = s->depth,
                       .segments = segments,
                       .depth = s->depth / segments,
                       .depth_stride = 1};
}

static size_t matrix_bytes(const QccLayer *layer, const QccLayerShape *s) {
    QccMatrix m = group_matrix(layer, s);
    return qcc_packed_bytes(layer->products, &m) * (size_t)s->groups;
}

/* The layer that computes `fold` adjacent pixels at once, with a wider kernel that is mostly
 * zeros. It has no pixels if they do not divide. */
static QccLayerShape folded_shape(QccLayerShape s, int fold) {
    if (s.flat) {
        s.y.in = s.y.out = s.y.padded = s.pixels / fold;
        s.x.in = s.x.out = s.x.padded = fold;
    }
    s.pixels = s.x.out % fold || s.pixels % fold ? 0 : s.pixels / fold;
    s.x.kernel = s.x.span = (fold - 1) * s.x.stride + s.x.kernel;
    s.x.stride *= fold;
    s.x.out /= fold;
    s.outputs *= fold;
    s.depth = s.y.kernel * s.x.kernel * s.inputs;
    return s;
}

/* Of one row, in each of its panels: the steps, which wait on their sums if those are few, then
 * the epilogue. A panel that ends within a vector is slow to store. */
static double row_cycles(const QccLayer *layer, const QccLayerShape *s) {
    const QccProducts *simd = layer->products;
    QccMatrix m = group_matrix(layer, s);
    double cycles = 0, steps = (double)qcc_matrix_steps(&m);
    for (int64_t c = 0; c < m.columns; c += simd->panel) {
        int64_t width = qcc_min(simd->panel, m.columns - c);
        double vectors = (double)qcc_ceil_div(width, simd->lanes);
        cycles +=
            steps * fmax(vectors / 2, 0.7) + 1.5 * vectors + 4 + (width % simd->lanes ? 2 : 0);
    }
    return cycles * (double)s->groups;
}

static int choose_fold(const QccLayer *layer, const QccLayerShape *s) {
    /* In float, a zero weight would turn an infinite neighbour into NaN. */
    int best = 1;
    double least = row_cycles(layer, s);
    for (int fold = 2; layer->int8 && joins_taps(s) && fold <= layer->most_fold; fold *= 2) {
        QccLayerShape folded = folded_shape(*s, fold);
        if (folded.pixels && row_cycles(layer, &folded) / fold < least) {
            least = row_cycles(layer, &folded) / fold;
            best = fold;
        }
    }
    return best;
}

/* The plain weights come first, for widths that do not fold; then the folded ones, and room to
 * spread those out before they are packed. */
static size_t packed_bytes(const QccLayer *layer, const QccLayerShape *s) {
    QccLayerShape f = folded_shape(*s, layer->fold);
    return matrix_bytes(layer, s) +
           (layer->fold > 1 ? matrix_bytes(layer, &f) + (size_t)(f.outputs * f.depth) : 0);
}

static void pack_groups(const QccLayer *layer, const QccLayerShape *s, const void *weights,
                        char *to) {
    QccMatrix m = group_matrix(layer, s);
    for (int64_t g = 0; g < s->groups; g++, to += qcc_packed_bytes(layer->products, &m)) {
        m.data = (const char *)weights + g * m.columns * s->depth * m.element_bytes;
        layer->products->pack(&m, to);
    }
}

static void pack(const QccLayer *layer, const QccLayerShape *s, const void *weights) {
    pack_groups(layer, s, weights, layer->weights);
    if (layer->fold == 1)
        return;
    QccLayerShape f = folded_shape(*s, layer->fold);
    char *packed = (char *)layer->weights + matrix_bytes(layer, s),
         *spread = packed + matrix_bytes(layer, &f);
    int64_t lines = s->outputs * s->y.kernel, line = s->x.kernel * s->inputs,
            shift = f.x.stride / layer->fold * s->inputs;
    for (int64_t i = 0; i < layer->fold * lines; i++)
        memcpy(spread + i * f.x.kernel * s->inputs + i / lines * shift,
               (const char *)weights + i % lines * line, (size_t)line);
    pack_groups(layer, &f, spread, packed);
}

static double cost(const QccLayer *layer, const QccLayerShape *s) {
    return fmax((double)s->pixels * row_cycles(layer, s),
                (double)matrix_bytes(layer, s) / QCC_MEMORY_BYTES_PER_CYCLE);
}

static int64_t pixel_bytes(const QccLayerPlan *plan) {
    return plan->shape.inputs * QCC_CELL_BYTES / plan->layer.cell;
}

static bool is_padded(QccLayerAxis a) {
    return a.pad_before || a.padded > a.in;
}

static bool copies_band(const QccLayerPlan *plan) {
    return plan->layer.cell == QCC_CELL_I16 || is_padded(plan->shape.y) || is_padded(plan->shape.x);
}

/* The most rows of the padded images that any `pixels` adjacent results read. */
static int64_t band_rows(const QccLayerShape *s, int64_t pixels) {
    int64_t steps = qcc_ceil_div(pixels - 1, s->x.out);
    int64_t seams = qcc_min(qcc_ceil_div(steps, s->y.out), s->images - 1);
    return qcc_min(steps * s->y.stride + (seams + 1) * s->y.span, s->images * s->y.padded);
}

static QccStatus plan_direct(QccCall *call, QccLayerPlan *plan) {
    QccLayerShape folded = folded_shape(plan->shape, plan->layer.fold);
    if (plan->layer.fold > 1 && folded.pixels) {
        plan->layer.weights =
            (char *)plan->layer.weights + matrix_bytes(&plan->layer, &plan->shape);
        plan->shape = folded;
    }
    const QccLayerShape *s = &plan->shape;
    const QccProducts *simd = plan->layer.products;
    QccMatrix m = group_matrix(&plan->layer, s);
    int64_t blocks = s->groups * qcc_ceil_div(m.columns, simd->block);
    int64_t weight_bytes = (int64_t)matrix_bytes(&plan->layer, s), cache = qcc_cache_bytes();
    int64_t read =
        pixel_bytes(plan) * qcc_min(s->y.stride, s->y.span) * qcc_min(s->x.stride, s->x.span);
    /* Weights that stay in cache cost nothing to go over again, so rows can be few and stay near.
     * Others should serve as many rows as fit. */
    int64_t most_rows = weight_bytes < cache / 2
                            ? qcc_max(cache / 8 / (read + s->outputs), 8 * QCC_TILE_ROWS)
                            : qcc_max(cache / 2 / read, 16 * QCC_TILE_ROWS);
    double block_bytes = (double)weight_bytes / (double)blocks;
    QccWork work = {.rows = s->pixels,
                    .blocks = blocks,
                    .most_rows = qcc_max(most_rows, (s->y.span - 1) * 2 * s->x.out),
                    .cell_cost = block_bytes / QCC_CELL_BYTES / simd->macs_per_cycle + 8,
                    .row_cost = (double)read / QCC_SHARED_BYTES_PER_CYCLE,
                    .block_cost = block_bytes / QCC_MEMORY_BYTES_PER_CYCLE};
    plan->split = qcc_split(&work, call->threads);
    int64_t pixels = qcc_split_most_rows(&plan->split);
    qcc_scratch_take(call, (m.segments + pixels) * (int64_t)sizeof(char *));
    plan->scratch_parts[0] = qcc_scratch_take(
        call, copies_band(plan) ? band_rows(s, pixels) * s->x.padded * pixel_bytes(plan) : 0);
    call->tasks[0] = plan->split.row_parts * plan->split.block_parts;
    return QCC_OK;
}

/* Where windows are read: the input itself, or a padded band of it from `first_row` on. */
typedef struct {
    const char *data;
    int64_t first_row, image_rows, row_bytes;
} Band;

static int64_t top_row(const QccLayerShape *s, int64_t image_rows, int64_t pixel) {
    int64_t row = pixel / s->x.out;
    return row / s->y.out * image_rows + row % s->y.out * s->y.stride;
}

static void copy_pixels(const QccLayerPlan *plan, const char *input, int64_t first, char *to,
                        int64_t count) {
    int64_t channels = plan->shape.inputs, bytes = pixel_bytes(plan);
    if (plan->layer.cell == QCC_CELL_I16)
        plan->layer.products->widen((const uint8_t *)input + first * channels, (int16_t *)to,
                                    count * channels);
    else
        memcpy(to, input + first * bytes, (size_t)(count * bytes));
}

static void copy_row(const QccLayerPlan *plan, const char *input, int64_t row, char *to) {
    const QccLayerShape *s = &plan->shape;
    int element_bytes = QCC_CELL_BYTES / (int)plan->layer.cell;
    int64_t y = row % s->y.padded - s->y.pad_before, bytes = pixel_bytes(plan);
    int64_t before = y < 0 || y >= s->y.in ? s->x.padded : qcc_min(s->x.pad_before, s->x.padded);
    int64_t inside = qcc_min(s->x.in, s->x.padded - before);
    qcc_layer_pad(&plan->layer, s->inputs, element_bytes, to, before);
    if (inside)
        copy_pixels(plan, input, (row / s->y.padded * s->y.in + y) * s->x.in, to + before * bytes,
                    inside);
    qcc_layer_pad(&plan->layer, s->inputs, element_bytes, to + (before + inside) * bytes,
                  s->x.padded - before - inside);
}

static Band make_band(const QccLayerPlan *plan, const char *input, QccSpan pixels, char *room) {
    const QccLayerShape *s = &plan->shape;
    if (!copies_band(plan))
        return (Band){input, 0, s->y.in, s->x.in * pixel_bytes(plan)};
    Band band = {room, top_row(s, s->y.padded, pixels.begin), s->y.padded,
                 s->x.padded * pixel_bytes(plan)};
    int64_t rows = top_row(s, s->y.padded, pixels.end - 1) + s->y.span - band.first_row;
    if (!s->y.pad_before && !s->x.pad_before && s->y.padded == s->y.in && s->x.padded == s->x.in)
        copy_pixels(plan, input, band.first_row * s->x.in, room, rows * s->x.in);
    else
        for (int64_t r = 0; r < rows; r++)
            if ((band.first_row + r) % s->y.padded % s->y.stride < s->y.span)
                copy_row(plan, input, band.first_row + r, room + r * band.row_bytes);
    return band;
}

static void point_at_windows(const QccLayerPlan *plan, Band band, QccSpan pixels,
                             const char **rows) {
    const QccLayerShape *s = &plan->shape;
    bool one_column = s->x.out == 1 && s->images == 1;
    int64_t step = one_column ? s->y.stride * band.row_bytes : s->x.stride * pixel_bytes(plan);
    for (int64_t p = pixels.begin; p < pixels.end;) {
        int64_t x = p % s->x.out,
                end = one_column ? pixels.end : qcc_min(pixels.end, p - x + s->x.out);
        int64_t at = (top_row(s, band.image_rows, p) - band.first_row) * band.row_bytes + x * step;
        for (; p < end; p++, at += step)
            *rows++ = band.data + at;
    }
}

static void find_segments(const QccLayerPlan *plan, Band band, int64_t group, ptrdiff_t *offsets) {
    const QccLayerShape *s = &plan->shape;
    int64_t bytes = pixel_bytes(plan);
    for (int64_t y = 0; y < s->y.kernel; y++)
        for (int64_t x = 0; x < (joins_taps(s) ? 1 : s->x.kernel); x++)
            *offsets++ = y * s->y.dilation * band.row_bytes + x * s->x.dilation * bytes +
                         bytes / s->groups * group;
}

typedef struct {
    int64_t group, channel;
    int columns;
    const char *weights;
    int64_t bytes;
} Block;

static Block block_at(const QccLayerPlan *plan, const QccMatrix *matrix, int64_t index) {
    const QccProducts *simd = plan->layer.products;
    int64_t group_blocks = plan->split.blocks / plan->shape.groups, group = index / group_blocks;
    int64_t column = index % group_blocks * simd->block,
            columns = qcc_min(simd->block, matrix->columns - column);
    int64_t column_bytes = qcc_matrix_steps(matrix) * QCC_CELL_BYTES;
    int64_t before = group * qcc_round_up(matrix->columns, simd->lanes) + column;
    return (Block){group, group * matrix->columns + column, (int)columns,
                   (const char *)plan->layer.weights + before * column_bytes,
                   qcc_round_up(columns, simd->lanes) * column_bytes};
}

static QccAhead ahead_of(Block block) {
    return (QccAhead){(uintptr_t)block.weights, block.bytes};
}

static QccAhead starts_on(const QccLayerPlan *plan, int64_t task) {
    QccMatrix matrix = group_matrix(&plan->layer, &plan->shape);
    return ahead_of(block_at(plan, &matrix, qcc_split_blocks(&plan->split, task).begin));
}

static void run(QccCall *call, const QccLayerPlan *plan, QccTask task) {
    const QccLayer *layer = &plan->layer;
    QccMatrix matrix = group_matrix(layer, &plan->shape);
    QccSpan pixels = qcc_split_rows(&plan->split, task.index),
            blocks = qcc_split_blocks(&plan->split, task.index);
    ptrdiff_t *offsets = task.scratch;
    const char **rows = (const char **)(offsets + matrix.segments);
    Band band = make_band(plan, call->in[QCC_LAYER_INPUT].data, pixels,
                          (char *)task.scratch + plan->scratch_parts[0]);
    point_at_windows(plan, band, pixels, rows);
    QccTarget target = qcc_layer_target(call, plan);
    for (int64_t b = blocks.begin; b < blocks.end; b++) {
        Block block = block_at(plan, &matrix, b);
        if (b == blocks.begin || block.channel == block.group * matrix.columns)
            find_segments(plan, band, block.group, offsets);
        QccMultiply m = {.cell = layer->cell,
                         .columns = block.columns,
                         .row_count = pixels.end - pixels.begin,
                         .rows = rows,
                         .offsets = offsets,
                         .segments = matrix.segments,
                         .steps = qcc_ceil_div(matrix.depth, matrix.cell),
                         .weights = block.weights,
                         .initial = layer->int8 ? layer->initial + block.channel : NULL,
                         .first_row = pixels.begin,
                         .channel = block.channel};
        qcc_multiply_prefetch(layer->products, &m,
                              b + 1 < blocks.end ? ahead_of(block_at(plan, &matrix, b + 1))
                                                 : task.ahead);
        qcc_layer_compute(layer, &target, &m);
    }
}

const QccLayerAlgorithm qcc_layer_direct = {"int8 direct", "f32 direct", cost,
                                            choose_fold,   packed_bytes, pack,
                                            plan_direct,   run,          starts_on};
