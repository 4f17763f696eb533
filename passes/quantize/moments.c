#include "passes/quantize/moments.h"

#include "ir/ops/product.h"
#include "passes/quantize/dense.h"
#include "passes/quantize/roles.h"

enum {
    MAX_BLOCK = 768,
    PATCH_BUDGET = 8192, /* for a layer, over all runs */
    BATCH = 48,          /* patches that are multiplied at once */
};

typedef LIST(Moments *) MomentsList;

/* A layer with one tap sees the rows of its input, whatever its window. */
static Moments *find_shared(const MomentsList *of_rows, const LayerMatrix *layer) {
    LayerMatrix other;
    for (int i = 0; layer->taps == 1 && i < of_rows->count; i++)
        if (view_as_layer(of_rows->items[i]->layer, &other) && other.groups == layer->groups)
            return of_rows->items[i];
    return NULL;
}

static Moments *create_for(Arena *arena, const Node *n, const LayerMatrix *layer) {
    int64_t pieces = (layer->depth + MAX_BLOCK - 1) / MAX_BLOCK;
    Moments *m = NEW(arena, Moments);
    *m = (Moments){.layer = n, .block_count = pieces * layer->groups, .arena = arena};
    m->blocks = NEW_ARRAY(arena, MomentBlock, m->block_count);
    for (int64_t i = 0; i < m->block_count; i++) {
        int64_t first = layer->depth * (i % pieces) / pieces;
        int64_t size = layer->depth * (i % pieces + 1) / pieces - first, side = dense_padded(size);
        m->blocks[i] = (MomentBlock){i / pieces, first, size, NEW_ARRAY(arena, float, side),
                                     NEW_ARRAY(arena, float, side *side)};
    }
    return m;
}

Moments **moments_create(Arena *arena, const Graph *g) {
    Moments **moments = NEW_ARRAY(arena, Moments *, g->node_ids);
    MomentsList *by_input = NEW_ARRAY(arena, MomentsList, g->value_ids);
    FOR_EACH_NODE (n, g) {
        LayerMatrix layer;
        if (!view_as_layer(n, &layer))
            continue;
        MomentsList *of_rows = &by_input[n->in[LAYER_INPUT]->id];
        Moments *shared = find_shared(of_rows, &layer);
        moments[n->id] = shared ? shared : create_for(arena, n, &layer);
        if (!shared && layer.taps == 1)
            LIST_PUSH(arena, of_rows, moments[n->id]);
    }
    return moments;
}

/* Where a window goes along one axis of an image. */
typedef struct {
    int64_t extent, kernel, stride, dilation, before, places;
} Walk;

static Walk walk_of(const Node *n, const LayerMatrix *layer, const Tensor *x, int axis) {
    WindowAxis w = window_axis(&((const LayerAttrs *)n->attrs)->window, axis);
    Walk walk = {x->shape[1 + axis], layer->weight->shape[1 + axis], w.stride, w.dilation};
    /* Padding that depends on the size is "same" padding, and its exact split hardly matters. */
    int64_t span = (walk.kernel - 1) * w.dilation;
    walk.before = dim_is_constant(w.before) ? w.before.value : span / 2;
    int64_t after = dim_is_constant(w.after) ? w.after.value : span - walk.before;
    int64_t room = walk.extent + walk.before + after - span;
    walk.places = room > 0 ? (room - 1) / w.stride + 1 : 1;
    return walk;
}

/* Patches, each as the start of every tap's row of the input; NULL stands for padding. */
typedef LIST(const float *) TapRows;

static void add_taps(Arena *arena, const Tensor *x, const Walk walks[2], int64_t place,
                     TapRows *rows) {
    const Walk *down = &walks[0], *across = &walks[1];
    int64_t image = place / across->places / down->places;
    int64_t top = place / across->places % down->places * down->stride - down->before;
    int64_t left = place % across->places * across->stride - across->before;
    for (int64_t tap = 0; tap < down->kernel * across->kernel; tap++) {
        int64_t row = top + tap / across->kernel * down->dilation;
        int64_t column = left + tap % across->kernel * across->dilation;
        bool inside = row >= 0 && row < down->extent && column >= 0 && column < across->extent;
        int64_t pixel = (image * down->extent + row) * across->extent + column;
        LIST_PUSH(arena, rows,
                  inside ? (const float *)x->data + pixel * x->shape[x->rank - 1] : NULL);
    }
}

/* One patch from each of equal stretches of all the places. */
static TapRows sample_patches(Arena *arena, const Node *n, const LayerMatrix *layer,
                              Observation seen, Sampling sampling) {
    const Tensor *x = seen.tensor;
    Walk walks[2] = {{1, 1, 1, 1, 0, 1}, {1, 1, 1, 1, 0, 1}};
    int64_t places = tensor_product(x, 0, x->rank - 1);
    if (layer->taps > 1) {
        walks[0] = walk_of(n, layer, x, 0);
        walks[1] = walk_of(n, layer, x, 1);
        places = x->shape[0] * walks[0].places * walks[1].places;
    }
    int64_t count = (PATCH_BUDGET + sampling.runs - 1) / sampling.runs;
    count = count < places ? count : places;
    TapRows rows = {0};
    for (int64_t i = 0; i < count; i++) {
        int64_t first = places * i / count, length = places * (i + 1) / count - first;
        uint64_t random = scatter_bits(scatter_bits(sampling.seed) + (uint64_t)i);
        int64_t place = first + (int64_t)(random % (uint64_t)length);
        if (layer->taps > 1 || !seen.hidden || !seen.hidden[place])
            add_taps(arena, x, walks, place, &rows);
    }
    return rows;
}

static void gather_patch(const MomentBlock *block, const LayerMatrix *layer,
                         const float *const *taps, float *patch) {
    int64_t channel = block->group * layer->group_inputs + block->first / layer->taps;
    for (int64_t p = 0, tap = block->first % layer->taps; p < block->size; p++) {
        float x = taps[tap] ? taps[tap][channel] : 0;
        patch[p] = isfinite(x) ? x : 0;
        if (++tap == layer->taps) {
            tap = 0;
            channel++;
        }
    }
    for (int64_t p = block->size; p < dense_padded(block->size); p++)
        patch[p] = 0;
}

static void add_to_block(const MomentBlock *block, const LayerMatrix *layer, const TapRows *rows) {
    float batch[BATCH * MAX_BLOCK];
    int64_t side = dense_padded(block->size), patches = rows->count / layer->taps;
    for (int64_t done = 0; done < patches; done += BATCH) {
        int64_t count = patches - done < BATCH ? patches - done : BATCH;
        for (int64_t i = 0; i < count; i++) {
            gather_patch(block, layer, rows->items + (done + i) * layer->taps, batch + i * side);
            dense_add_scaled(block->sums, batch + i * side, 1.0f, side);
        }
        for (int64_t i = 0; i < block->size; i += BAND_ROWS) {
            int64_t left = i / BAND_COLUMNS * BAND_COLUMNS;
            dense_band_product(&(BandProduct){batch + i, batch + left,
                                              block->products + i * side + left, 1, side, side,
                                              side - left, count, 1.0f});
        }
    }
}

static void add_patches(Moments *m, Observation seen, Sampling sampling) {
    LayerMatrix layer;
    if (!view_as_layer(m->layer, &layer) || !tensor_elements(seen.tensor))
        return;
    Arena *arena = arena_create();
    TapRows rows = sample_patches(arena, m->layer, &layer, seen, sampling);
    /* Narrow layers are done before a thread would wake. */
#pragma omp parallel for if (layer.depth > MAX_BLOCK) num_threads(dense_threads(sampling.threads))
    for (int64_t i = 0; i < m->block_count; i++)
        add_to_block(&m->blocks[i], &layer, &rows);
    m->patches += rows.count / layer.taps;
    arena_free(arena);
}

void moments_add(Moments *const *moments, const Value *v, Observation seen, Sampling sampling) {
    FOR_EACH_USE (use, v) {
        Moments *m = moments[use->node->id];
        if (m && m->layer == use->node && use->operand == LAYER_INPUT)
            add_patches(m, seen, sampling);
    }
}
