/* Samples for timing. Each is a function of its index alone. */
#include "compiler/data/track.h"
#include "passes/quantize/quantize.h"

#include <string.h>

enum { SAMPLES = 8, IMAGE_SIDE = 224, LENGTH = 64, MOST_MEGABYTES = 128 };

/* The same extent for every use of a symbol. */
static int64_t choose_extent(Tracks *tracks, DimBindings *chosen, Dim d, int64_t wish) {
    Dim known = dim_substitute(tracks->arena, d, chosen);
    if (dim_is_constant(known))
        return known.value;
    if (dim_as_atom(d) && dim_as_atom(d)->name)
        LIST_PUSH(tracks->arena, chosen, (DimBinding){dim_as_atom(d)->name, dim_of(wish)});
    return wish;
}

static Item random_item(Tracks *tracks, const Track *track, DimBindings *chosen) {
    const Type *t = &track->port->type;
    const QccFraming *f = &track->photo;
    bool is_photo = track->takes_photos && t->rank == 4;
    Item item = {ITEM_RANDOM, "random", .batch = 1};
    QccPlacement p = {.canvas_height = IMAGE_SIDE, .canvas_width = IMAGE_SIDE};
    if (is_photo)
        qcc_frame_prepare(f, &(QccFrame){NULL, IMAGE_SIDE, IMAGE_SIDE}, &(QccTensor){0}, &p, NULL);
    for (int i = track->batched; i < t->rank; i++) {
        int64_t wish = !is_photo              ? LENGTH
                       : i == f->channel_axis ? f->channels
                       : i == f->height_axis  ? p.canvas_height
                                              : p.canvas_width;
        item.shape[i] = choose_extent(tracks, chosen, t->dim[i], wish);
    }
    if (is_photo) {
        int height = (int)item.shape[f->height_axis], width = (int)item.shape[f->height_axis + 1];
        item.placement = (QccPlacement){height, width, height, width, 0, 0, height, width};
    }
    return item;
}

/* What the model decides of a run's size, which leaves out a batch that the user chose. */
static double model_bytes(const Track *track, const Item *item) {
    const Type *t = &track->port->type;
    double bytes = (double)elem_size(t->elem);
    for (int i = track->batched; i < t->rank; i++)
        bytes *= (double)item->shape[i];
    return track_fixed_batch(track) ? bytes * (double)track_fixed_batch(track) : bytes;
}

static bool refuse_size(const Tracks *tracks, const Track *track) {
    diag_error(tracks->diag, "with input '%s', a random sample would take more than %d MB",
               track->port->name, MOST_MEGABYTES);
    diag_note(tracks->diag, "give real data, or compile for a smaller --input-shape");
    return false;
}

bool tracks_add_random(Tracks *tracks) {
    double bytes = 0;
    DimBindings chosen = {0};
    int64_t batch = tracks->options.batch ? tracks->options.batch : 1;
    bool has_photo = false;
    for (Track *track = tracks->items; track < tracks_end(tracks); track++) {
        has_photo |= track->takes_photos && track->port->type.rank == 4;
        if (track->batched && !track_fixed_batch(track))
            choose_extent(tracks, &chosen, track->port->type.dim[0], batch);
    }
    int64_t feeds = tracks->options.max_samples ? tracks->options.max_samples : SAMPLES;
    for (Track *track = tracks->items; track < tracks_end(tracks); track++) {
        if (track->flag || (has_photo && photo_describes(track->port)))
            continue;
        Item item = random_item(tracks, track, &chosen);
        bytes += model_bytes(track, &item);
        if (bytes > MOST_MEGABYTES << 20)
            return refuse_size(tracks, track);
        item.batch = track_fixed_batch(track) ? track_fixed_batch(track) : batch;
        item.samples = item.batch * (feeds < INT32_MAX ? feeds : INT32_MAX);
        track_add(tracks, track, item);
    }
    return true;
}

void random_fill(const Track *track, int64_t sample, int64_t elements, Tensor *out) {
    uint64_t seed = 0;
    for (const char *c = track->port->name; *c; c++)
        seed = scatter_bits(seed + (uint8_t)*c);
    /* 0 and 1 index any table, and a mask of ones leaves no row empty. */
    bool is_mask = strcasestr(track->port->name, "mask") != NULL;
    for (int64_t i = 0, count = tensor_elements(out); i < count; i++) {
        int64_t bits = (int64_t)(scatter_bits(seed + (uint64_t)(sample * elements + i)) >> 40);
        if (is_mask)
            tensor_set_int(out, i, 1);
        else if (out->elem == ELEM_F32)
            ((float *)out->data)[i] = (float)bits / (1 << 23) - 1;
        else
            tensor_set_int(out, i, out->elem == ELEM_U8 || out->elem == ELEM_I8 ? bits : bits & 1);
    }
}
