/* A task gathers the windows of a tile of pixels as rows, has oneDNN multiply them by panels of
 * the weights, and hands the sums to our epilogue. Nothing here depends on the image's size, so new
 * shapes cost no new primitives. */
#include "runtime/cpu/layer/onednn.h"

static QccStatus unavailable(QccCall *call, const char *reason) {
    if (call->provider != QCC_PROVIDER_ONEDNN)
        return QCC_OK;
    return qcc_call_fail(call, QCC_UNSUPPORTED,
                         "QCC_PROVIDER is onednn, but oneDNN cannot be used: %s; unset it to use "
                         "qcc's own kernels",
                         reason);
}

#ifndef QCC_ONEDNN

QccStatus qcc_onednn_claim(QccCall *call, QccLayer *layer, const QccLayerShape *shape) {
    (void)layer, (void)shape;
    return unavailable(call, "the runtime was built without it");
}

#else

#include "runtime/cpu/layer/onednn_library.h"
#include "runtime/host.h"
#include "runtime/memory.h"

enum { TILE = QCC_DNNL_MOST_ROWS, WIDEST_PANEL = 4 * QCC_MAX_BLOCK };

typedef struct {
    QccDnnlProduct product;
    int64_t panels, width; /* a panel has `width` outputs, the last one padded with zeros */
    /* 2 where the library adds pairs of products in 16 bits: each weight is then the sum of two of
     * magnitude 64 or less, in columns `width` apart. */
    int64_t halves;
    char *packed;
} Panels;

static int64_t row_bytes(const QccDnnlProduct *p) {
    return p->depth * (p->int8 ? 1 : 4);
}

/* Succeeds if each size of tile gives the true sums for the input that is the first to saturate.
 * Here and below, QCC_UNSUPPORTED means that the library will not do. */
static QccStatus try_sums(const QccDnnlProduct *p, const int8_t *weights, const void *packed) {
    QccPool pool = {0};
    uint8_t *x = QCC_POOL_ARRAY(&pool, uint8_t, TILE * p->depth);
    int32_t *sums = QCC_POOL_ARRAY(&pool, int32_t, TILE * p->columns);
    int32_t *expected = QCC_POOL_ARRAY(&pool, int32_t, p->columns);
    void *scratch = qcc_pool_alloc(&pool, p->scratch_bytes);
    bool exact = !pool.failed;
    if (exact)
        memset(x, UINT8_MAX, (size_t)(TILE * p->depth));
    for (int64_t c = 0; exact && c < p->columns; c++)
        for (int64_t k = 0; k < p->depth; k++)
            expected[c] += UINT8_MAX * weights[c * p->depth + k];
    for (int64_t rows = 1; exact && rows <= TILE; rows++) {
        rows = qcc_dnnl_tile_rows(p, rows);
        exact =
            qcc_dnnl_multiply(p, rows, x, packed, sums, scratch) &&
            !memcmp(sums + (rows - 1) * p->columns, expected, (size_t)p->columns * sizeof *sums);
    }
    qcc_pool_free(&pool);
    return pool.failed ? QCC_NO_MEMORY : exact ? QCC_OK : QCC_UNSUPPORTED;
}

static QccStatus pack_and_try(const QccDnnlProduct *p, const void *weights, void *packed) {
    if (!qcc_dnnl_pack(p, weights, packed))
        return QCC_UNSUPPORTED;
    return p->int8 ? try_sums(p, weights, packed) : QCC_OK;
}

/* The library does not say whether it saturates. */
static QccStatus try_largest_weights(void) {
    enum { SIDE = 64 };
    int8_t weights[SIDE * SIDE];
    memset(weights, INT8_MAX, sizeof weights);
    QccDnnlProduct p = {.int8 = true, .depth = SIDE, .columns = SIDE};
    QccBlock packed = {0};
    QccStatus status = qcc_dnnl_create(&p);
    if (status == QCC_OK)
        status = qcc_block_reserve(&packed, p.packed_bytes) ? pack_and_try(&p, weights, packed.data)
                                                            : QCC_NO_MEMORY;
    qcc_block_free(&packed);
    qcc_dnnl_free(&p);
    return status;
}

/* The library passes integer sums through a float, which holds 24 bits. */
static bool sums_fit_float(const int8_t *weights, const QccLayerShape *s) {
    for (int64_t o = 0; o < s->outputs; o++) {
        int64_t sum = 0, magnitude = 0;
        for (int64_t k = o * s->depth; k < (o + 1) * s->depth; k++) {
            sum += weights[k];
            magnitude += weights[k] < 0 ? -weights[k] : weights[k];
        }
        /* The positive weights, or else the negative ones, against inputs of 255. */
        if ((magnitude + qcc_max(sum, -sum)) / 2 * UINT8_MAX > 1 << 24)
            return false;
    }
    return true;
}

static void fill_panel(const Panels *p, const char *weights, int64_t outputs, char *plain) {
    int64_t bytes = row_bytes(&p->product);
    memset(plain, 0, (size_t)(p->product.columns * bytes));
    memcpy(plain, weights, (size_t)(outputs * bytes));
    int8_t *first = (int8_t *)plain, *second = first + p->width * bytes;
    for (int64_t i = 0; p->halves == 2 && i < outputs * bytes; i++) {
        second[i] = (int8_t)(first[i] / 2);
        first[i] = (int8_t)(first[i] - second[i]);
    }
}

static char *packed_panel(const Panels *p, int64_t panel) {
    return p->packed + (size_t)panel * qcc_align(p->product.packed_bytes);
}

/* Integer sums are checked once more with the real weights, and in the real shape. */
static QccStatus pack_panels(QccCall *call, Panels *p, const char *weights, int64_t outputs) {
    const QccDnnlProduct *product = &p->product;
    QccBlock plain = {0};
    p->packed = qcc_call_alloc(call, (size_t)p->panels * qcc_align(product->packed_bytes));
    if (!p->packed || !qcc_block_reserve(&plain, (size_t)(product->columns * row_bytes(product))))
        return QCC_NO_MEMORY;
    QccStatus status = QCC_OK;
    for (int64_t i = 0; status == QCC_OK && i < p->panels; i++) {
        fill_panel(p, weights + i * p->width * row_bytes(product),
                   qcc_min(p->width, outputs - i * p->width), plain.data);
        status = pack_and_try(product, plain.data, packed_panel(p, i));
    }
    qcc_block_free(&plain);
    return status;
}

static QccStatus plan_tiles(QccCall *call, QccLayerPlan *plan) {
    const Panels *p = plan->layer.weights;
    double panel_bytes = (double)p->product.packed_bytes;
    QccWork work = {.rows = qcc_ceil_div(plan->shape.pixels, TILE),
                    .blocks = p->panels,
                    .most_rows = 8,
                    .cell_cost = panel_bytes / 2,
                    .row_cost = (double)(TILE * row_bytes(&p->product)) / 16,
                    .block_cost = panel_bytes / QCC_MEMORY_BYTES_PER_CYCLE};
    plan->split = qcc_split(&work, call->threads);
    call->tasks[0] = plan->split.row_parts * plan->split.block_parts;
    qcc_scratch_take(call, TILE * row_bytes(&p->product));
    plan->scratch_parts[0] = qcc_scratch_take(call, TILE * p->product.columns * QCC_CELL_BYTES);
    plan->scratch_parts[1] = qcc_scratch_take(call, (int64_t)p->product.scratch_bytes);
    return QCC_OK;
}

static void gather_window(const QccLayerPlan *plan, const char *input, int64_t pixel, char *to) {
    const QccLayerShape *s = &plan->shape;
    int element_bytes = plan->layer.int8 ? 1 : 4;
    int64_t bytes = s->inputs * element_bytes, image = pixel / s->x.out / s->y.out;
    int64_t top = pixel / s->x.out % s->y.out * s->y.stride - s->y.pad_before;
    int64_t left = pixel % s->x.out * s->x.stride - s->x.pad_before;
    for (int64_t y = top; y < top + s->y.span; y += s->y.dilation)
        for (int64_t x = left; x < left + s->x.span; x += s->x.dilation, to += bytes)
            if (y >= 0 && y < s->y.in && x >= 0 && x < s->x.in)
                memcpy(to, input + ((image * s->y.in + y) * s->x.in + x) * bytes, (size_t)bytes);
            else
                qcc_layer_pad(&plan->layer, s->inputs, element_bytes, to, 1);
}

static const char *tile_input(const QccLayerPlan *plan, const char *input, QccSpan pixels,
                              char *room) {
    const QccDnnlProduct *product = &((const Panels *)plan->layer.weights)->product;
    int64_t rows = pixels.end - pixels.begin, spare = qcc_dnnl_tile_rows(product, rows) - rows;
    if (!spare && plan->shape.flat)
        return input + pixels.begin * row_bytes(product);
    for (int64_t r = 0; r < rows; r++)
        gather_window(plan, input, pixels.begin + r, room + r * row_bytes(product));
    memset(room + rows * row_bytes(product), 0, (size_t)(spare * row_bytes(product)));
    return room;
}

static void collect_sums(const QccLayer *layer, const int32_t *from, int64_t channel, int count,
                         int32_t *to) {
    const Panels *p = layer->weights;
    memcpy(to, from, (size_t)count * sizeof *to);
    memset(to + count, 0, (size_t)(layer->products->block - count) * sizeof *to);
    for (int i = 0; layer->int8 && i < count; i++)
        to[i] += layer->initial[channel + i] + (p->halves == 2 ? from[p->width + i] : 0);
}

static void finish_panel(const QccLayer *layer, const QccTarget *target, const int32_t *sums,
                         QccSpan pixels, QccSpan channels) {
    _Alignas(QCC_ALIGNMENT) int32_t strip[TILE * QCC_MAX_BLOCK];
    const Panels *p = layer->weights;
    int64_t block = layer->products->block, rows = pixels.end - pixels.begin;
    for (int64_t channel = channels.begin; channel < channels.end; channel += block) {
        int count = (int)qcc_min(block, channels.end - channel);
        for (int64_t r = 0; r < rows; r++)
            collect_sums(layer, sums + r * p->product.columns + channel - channels.begin, channel,
                         count, strip + r * block);
        layer->epilogues->finish(target, strip, rows, pixels.begin, channel, count);
    }
}

static void run(QccCall *call, const QccLayerPlan *plan, QccTask task) {
    const Panels *p = plan->layer.weights;
    QccSpan tiles = qcc_split_rows(&plan->split, task.index);
    QccSpan panels = qcc_split_blocks(&plan->split, task.index);
    QccTarget target = qcc_layer_target(call, plan);
    char *scratch = task.scratch;
    int32_t *sums = (int32_t *)(scratch + plan->scratch_parts[0]);
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        QccSpan pixels = {tile * TILE, qcc_min((tile + 1) * TILE, plan->shape.pixels)};
        const char *x = tile_input(plan, call->in[QCC_LAYER_INPUT].data, pixels, scratch);
        for (int64_t i = panels.begin; i < panels.end; i++) {
            if (!qcc_dnnl_multiply(&p->product, pixels.end - pixels.begin, x, packed_panel(p, i),
                                   sums, scratch + plan->scratch_parts[1])) {
                qcc_call_fail(call, QCC_NO_MEMORY, "oneDNN failed; try QCC_PROVIDER=own");
                return;
            }
            finish_panel(&plan->layer, &target, sums, pixels,
                         (QccSpan){i * p->width, qcc_min((i + 1) * p->width, plan->shape.outputs)});
        }
    }
}

static void free_weights(void *weights) {
    qcc_dnnl_free(&((Panels *)weights)->product);
}

static const QccLayerAlgorithm algorithm = {"int8 onednn", "f32 onednn", .plan = plan_tiles,
                                            .run = run, .free_weights = free_weights};

static bool is_wanted(const QccCall *call, const QccLayer *layer) {
    if (call->provider != QCC_PROVIDER_BEST)
        return call->provider == QCC_PROVIDER_ONEDNN;
    /* Thin or small layers are bound by memory, where our kernels move less. */
    enum { LEAST_CHANNELS = 64 };
    const QccView *x = &call->in[QCC_LAYER_INPUT], *y = &call->out[0];
    return layer->int8 && call->isa == QCC_ISA_AVX512_VNNI &&
           qcc_min(x->shape[x->rank - 1], y->shape[y->rank - 1]) >= LEAST_CHANNELS &&
           qcc_view_product(y, 0, y->rank - 1) >= TILE / 2 && !qcc_host_is_capped() &&
           qcc_host_has_amx();
}

static QccStatus create_panels(const QccLayer *layer, const QccLayerShape *s, Panels *p) {
    QccStatus trial = layer->int8 ? try_largest_weights() : QCC_OK;
    if (trial == QCC_NO_MEMORY)
        return trial;
    p->halves = trial == QCC_OK ? 1 : 2;
    p->panels = qcc_ceil_div(s->outputs, WIDEST_PANEL);
    p->width =
        qcc_min(qcc_round_up(qcc_ceil_div(s->outputs, p->panels), QCC_MAX_BLOCK), s->outputs);
    p->product = (QccDnnlProduct){layer->int8, s->depth, p->width * p->halves};
    return qcc_dnnl_create(&p->product);
}

QccStatus qcc_onednn_claim(QccCall *call, QccLayer *layer, const QccLayerShape *shape) {
    if (!is_wanted(call, layer))
        return QCC_OK;
    const char *problem = qcc_dnnl_open();
    if (problem)
        return unavailable(call, problem);
    const void *weights = call->in[QCC_LAYER_WEIGHT].data;
    if (shape->groups > 1 || (layer->int8 && !sums_fit_float(weights, shape)))
        return QCC_OK;
    Panels *p = qcc_call_alloc(call, sizeof *p);
    if (!p)
        return QCC_NO_MEMORY;
    QccStatus status = create_panels(layer, shape, p);
    if (status == QCC_OK)
        status = call->provider == QCC_PROVIDER_ONEDNN || p->product.uses_amx
                     ? pack_panels(call, p, weights, shape->outputs)
                     : QCC_UNSUPPORTED;
    if (status != QCC_OK) {
        free_weights(p);
        return status == QCC_UNSUPPORTED ? QCC_OK : status;
    }
    layer->algorithm = &algorithm;
    layer->weights = p;
    return QCC_OK;
}

#endif
