/* 3x3 convolution by Winograd's F(4x4, 3x3): 36 multiplies for 16 results, where the direct form
 * takes 144, and exactly its sums.
 *
 * With the weight transform scaled to integers, transformed weights and inputs fit 16 bits, and the
 * output transform gives 576 times the true sum, modulo 2^32. Multiplying by the inverse of 9
 * leaves 64 times the sum, so a shift recovers any sum below 2^25. The weights tell whether that
 * bound holds. */
#include "runtime/cpu/layer/winograd.h"

#include "runtime/cpu/layer/layer.h"

enum {
    IN = QCC_WINOGRAD_IN,
    OUT = QCC_WINOGRAD_OUT,
    TAPS = QCC_WINOGRAD_TAPS,
    RUN_TILES = 4, /* finished together */
    /* Cycles for one vector of a tile. */
    INPUT_CYCLES = 110,
    OUTPUT_CYCLES = 120,
};

static int64_t tiles_along(QccLayerAxis a) {
    return qcc_ceil_div(a.out, OUT);
}

static int64_t tile_count(const QccLayerShape *s) {
    return s->images * tiles_along(s->y) * tiles_along(s->x);
}

static int64_t step_count(const QccLayerShape *s) {
    return qcc_ceil_div(s->inputs, QCC_CELL_I16);
}

static size_t packed_bytes(const QccLayer *layer, const QccLayerShape *s) {
    return (size_t)(qcc_round_up(s->outputs, layer->products->lanes) * TAPS * step_count(s) *
                    QCC_CELL_BYTES);
}

static QccWork describe_work(const QccLayer *layer, const QccLayerShape *s) {
    const QccProducts *simd = layer->products;
    int64_t blocks = qcc_ceil_div(s->outputs, simd->block), cache = qcc_cache_bytes();
    int64_t weight_bytes = (int64_t)packed_bytes(layer, s);
    double block_bytes = (double)weight_bytes / (double)blocks;
    double vectors = (double)qcc_ceil_div(s->outputs, simd->lanes) / (double)blocks;
    return (QccWork){
        .rows = tile_count(s),
        .blocks = blocks,
        .most_rows = QCC_TILE_ROWS * (weight_bytes < cache / 2   ? 2
                                      : weight_bytes < 4 * cache ? 5
                                                                 : 9),
        .cell_cost = block_bytes / QCC_CELL_BYTES / simd->macs_per_cycle + vectors * OUTPUT_CYCLES,
        .row_cost = (double)(qcc_ceil_div(step_count(s), simd->lanes) * INPUT_CYCLES),
        .block_cost = block_bytes / QCC_MEMORY_BYTES_PER_CYCLE,
    };
}

static bool fits(QccLayerAxis a) {
    return a.kernel == 3 && a.stride == 1 && a.dilation == 1;
}

static double cost(const QccLayer *layer, const QccLayerShape *s) {
    /* Arm's sdot, which needs the offset, is too far ahead of its 16-bit products. */
    if (!layer->int8 || layer->products->u8_offset || s->groups > 1 || !fits(s->y) || !fits(s->x) ||
        layer->greatest_sum >= 1 << 25)
        return INFINITY;
    QccWork work = describe_work(layer, s);
    double compute = (double)work.rows * ((double)work.blocks * work.cell_cost + work.row_cost);
    double fetch = (double)packed_bytes(layer, s) / QCC_MEMORY_BYTES_PER_CYCLE;
    /* Prefetching hides most of the lesser behind the greater. */
    return fmax(compute, fetch) + fmin(compute, fetch) / 4;
}

/* Each tap of a block is packed like a 1x1 layer. The transform is linear and the same for each
 * element, so it can follow the packing, a few steps at a time. */
static void pack_panel(const QccLayer *layer, const QccLayerShape *s, const int8_t *weights,
                       int columns, int16_t *to, int64_t tap_stride) {
    enum { RUN_STEPS = 8 };
    _Alignas(QCC_ALIGNMENT) int16_t packed[9][RUN_STEPS * QCC_MAX_BLOCK * QCC_CELL_I16];
    const int16_t *from[9];
    for (int64_t first = 0; first < s->inputs; first += RUN_STEPS * QCC_CELL_I16) {
        QccMatrix m = {
            QCC_CELL_I16,       1,
            .columns = columns, .column_stride = s->depth,
            .segments = 1,      .depth = qcc_min(s->inputs - first, RUN_STEPS * QCC_CELL_I16),
            .depth_stride = 1};
        for (int k = 0; k < 9; k++) {
            m.data = weights + k * s->inputs + first;
            layer->products->pack(&m, packed[k]);
            from[k] = packed[k];
        }
        int64_t count = (int64_t)(qcc_packed_bytes(layer->products, &m) / sizeof(int16_t));
        QCC_SIMD_PICK(winograd, layer->isa)->weights(from, count, to, tap_stride);
        to += count;
    }
}

static void pack(const QccLayer *layer, const QccLayerShape *s, const void *weights) {
    const QccProducts *simd = layer->products;
    int64_t depth = step_count(s) * QCC_CELL_I16;
    for (int64_t c = 0; c < s->outputs; c += simd->panel) {
        int64_t block = c / simd->block * simd->block;
        int64_t width = qcc_round_up(qcc_min(simd->block, s->outputs - block), simd->lanes);
        pack_panel(layer, s, (const int8_t *)weights + c * s->depth,
                   (int)qcc_min(simd->panel, s->outputs - c),
                   (int16_t *)layer->weights + (block * TAPS + c - block) * depth, width * depth);
    }
}

/* In i16 elements. */
static int64_t tile_pitch(const QccLayerPlan *plan) {
    return qcc_round_up(plan->shape.inputs, (int64_t)plan->layer.products->lanes * QCC_CELL_I16);
}

/* An odd number of cache lines, so that the taps of a tile do not compete for one set. */
static int64_t tap_stride(const QccLayerPlan *plan) {
    enum { LINE = QCC_ALIGNMENT / sizeof(int16_t) };
    return (qcc_ceil_div(qcc_split_most_rows(&plan->split) * tile_pitch(plan), LINE) | 1) * LINE;
}

static QccStatus plan_winograd(QccCall *call, QccLayerPlan *plan) {
    QccWork work = describe_work(&plan->layer, &plan->shape);
    plan->split = qcc_split(&work, call->threads);
    int64_t tiles = qcc_split_most_rows(&plan->split);
    qcc_scratch_take(call, TAPS * tap_stride(plan) * (int64_t)sizeof(int16_t));
    plan->scratch_parts[0] =
        qcc_scratch_take(call, tiles * TAPS * plan->layer.products->block * QCC_CELL_BYTES);
    plan->scratch_parts[1] = qcc_scratch_take(call, tiles * (int64_t)sizeof(char *));
    call->tasks[0] = plan->split.row_parts * plan->split.block_parts;
    return QCC_OK;
}

typedef struct {
    int64_t image, y, x; /* of the tile's first result */
} Place;

static Place place_of(const QccLayerShape *s, int64_t tile) {
    int64_t row = tile / tiles_along(s->x);
    return (Place){row / tiles_along(s->y), row % tiles_along(s->y) * OUT,
                   tile % tiles_along(s->x) * OUT};
}

static void transform_tile(const QccLayerPlan *plan, const uint8_t *input, Place at, int16_t *to,
                           int64_t stride) {
    const QccLayerShape *s = &plan->shape;
    const uint8_t *pixels[TAPS];
    int64_t top = at.y - s->y.pad_before, left = at.x - s->x.pad_before;
    for (int64_t y = top; y < top + IN; y++) {
        int64_t columns = y >= 0 && y < s->y.in ? s->x.in : 0;
        int64_t offset = ((at.image * s->y.in + y) * s->x.in + left) * s->inputs;
        for (int x = 0; x < IN; x++, offset += s->inputs)
            pixels[(y - top) * IN + x] =
                (uint64_t)(left + x) < (uint64_t)columns ? input + offset : plan->layer.zero_point;
    }
    QCC_SIMD_PICK(winograd, plan->layer.isa)->input(pixels, s->inputs, to, stride);
}

static QccAhead first_tap(const QccLayerPlan *plan, int64_t channel) {
    const QccProducts *simd = plan->layer.products;
    int64_t columns = qcc_min(simd->block, plan->shape.outputs - channel),
            column_bytes = step_count(&plan->shape) * QCC_CELL_BYTES;
    return (QccAhead){(uintptr_t)plan->layer.weights + (uintptr_t)(channel * TAPS * column_bytes),
                      qcc_round_up(columns, simd->lanes) * column_bytes};
}

static QccAhead starts_on(const QccLayerPlan *plan, int64_t task) {
    return first_tap(plan,
                     qcc_split_blocks(&plan->split, task).begin * plan->layer.products->block);
}

static void multiply_taps(const QccLayerPlan *plan, QccMultiply m, int64_t channel, int32_t *taps,
                          QccAhead after) {
    const QccLayer *layer = &plan->layer;
    uint32_t initial[QCC_MAX_BLOCK];
    for (int c = 0; c < QCC_MAX_BLOCK; c++)
        initial[c] = (uint32_t)layer->initial[channel + c] * QCC_WINOGRAD_GAIN;
    int64_t tap_bytes = first_tap(plan, channel).bytes;
    ptrdiff_t offset = 0, step = tap_stride(plan) * (ptrdiff_t)sizeof(int16_t);
    m.offsets = &offset;
    m.weights = (const char *)layer->weights + channel * TAPS * m.steps * QCC_CELL_BYTES;
    for (int tap = 0; tap < TAPS; tap++, offset += step, m.weights += tap_bytes) {
        m.initial = tap == QCC_WINOGRAD_FLAT_TAP ? (const int32_t *)initial : NULL;
        m.sums = taps + tap * layer->products->block;
        QccAhead next = {(uintptr_t)(m.weights + tap_bytes), tap_bytes};
        qcc_multiply_prefetch(layer->products, &m, tap + 1 < TAPS ? next : after);
        layer->products->multiply(&m);
    }
}

static void finish_tiles(const QccLayerPlan *plan, const QccTarget *target, const int32_t *taps,
                         QccSpan tiles, int64_t channel, int width) {
    _Alignas(QCC_ALIGNMENT) int32_t sums[OUT][RUN_TILES * OUT * QCC_MAX_BLOCK];
    const QccLayerShape *s = &plan->shape;
    const QccWinograd *simd = QCC_SIMD_PICK(winograd, plan->layer.isa);
    int64_t block = plan->layer.products->block;
    for (int64_t tile = tiles.begin; tile < tiles.end;) {
        Place at = place_of(s, tile);
        int64_t pixels = qcc_min(qcc_min(tiles.end - tile, RUN_TILES) * OUT, s->x.out - at.x);
        for (int64_t x = 0; x < pixels; x += OUT, tile++, taps += TAPS * block)
            simd->output(taps, width, (int32_t *)sums + x * block,
                         sizeof sums[0] / sizeof(int32_t));
        for (int64_t y = 0; y < qcc_min(OUT, s->y.out - at.y); y++)
            plan->layer.epilogues->finish(target, sums[y], pixels,
                                          (at.image * s->y.out + at.y + y) * s->x.out + at.x,
                                          channel, width);
    }
}

static void run(QccCall *call, const QccLayerPlan *plan, QccTask task) {
    const QccLayerShape *s = &plan->shape;
    QccSpan tiles = qcc_split_rows(&plan->split, task.index),
            blocks = qcc_split_blocks(&plan->split, task.index);
    int32_t *taps = (int32_t *)((char *)task.scratch + plan->scratch_parts[0]);
    const char **rows = (const char **)((char *)task.scratch + plan->scratch_parts[1]);
    int64_t block = plan->layer.products->block, pitch = tile_pitch(plan),
            stride = tap_stride(plan);
    for (int64_t t = 0; t < tiles.end - tiles.begin; t++) {
        int16_t *row = (int16_t *)task.scratch + t * pitch;
        transform_tile(plan, call->in[QCC_LAYER_INPUT].data, place_of(s, tiles.begin + t), row,
                       stride);
        rows[t] = (const char *)row;
    }
    QccTarget target = qcc_layer_target(call, plan);
    QccMultiply m = {QCC_CELL_I16,           .row_count = tiles.end - tiles.begin,
                     .rows = rows,           .segments = 1,
                     .steps = step_count(s), .sums_pitch = TAPS * block};
    for (int64_t c = blocks.begin * block; c < blocks.end * block; c += block) {
        m.columns = (int)qcc_min(block, s->outputs - c);
        multiply_taps(plan, m, c, taps,
                      c + block < blocks.end * block ? first_tap(plan, c + block) : task.ahead);
        finish_tiles(plan, &target, taps, tiles, c, m.columns);
    }
}

const QccLayerAlgorithm qcc_layer_winograd = {
    "int8 winograd", NULL, cost, NULL, packed_bytes, pack, plan_winograd, run, starts_on};
