#include "compiler/data/track.h"

#include "compiler/data/image.h"

#include <string.h>

int64_t track_fixed_batch(const Track *track) {
    Dim first = track->port->type.dim[0];
    return !track->batched ? 1 : dim_is_constant(first) ? first.value : 0;
}

void track_add(Tracks *tracks, Track *track, Item item) {
    item.first = track->samples;
    track->samples += item.samples;
    LIST_PUSH(tracks->arena, &track->items, item);
}

const Item *track_item(const Track *track, int64_t sample) {
    int low = 0, high = track->items.count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (track->items.items[middle].first <= sample)
            low = middle;
        else
            high = middle - 1;
    }
    return &track->items.items[low];
}

static bool takes_shape(const Track *track, const int64_t *shape) {
    const Type *t = &track->port->type;
    for (int i = track->batched; i < t->rank; i++) {
        if (dim_is_constant(t->dim[i]) ? shape[i] != t->dim[i].value : shape[i] < 1)
            return false;
        for (int j = track->batched; j < i; j++)
            if (dim_equal(t->dim[i], t->dim[j]) && shape[i] != shape[j])
                return false;
    }
    return true;
}

/* Reads the last axes as one sample and up to two before them as batches and samples. */
static bool fit_ranks(const Track *track, int rank, const int64_t *shape, Item *item) {
    int own = track->port->type.rank - track->batched, leading = rank - own;
    if (leading < 0 || leading > 1 + track->batched)
        return false;
    memcpy(item->shape + track->batched, shape + leading, (size_t)own * sizeof *shape);
    item->batch = leading ? shape[leading - 1] : 1;
    item->samples = item->batch * (leading == 2 ? shape[0] : 1);
    return takes_shape(track, item->shape);
}

/* Grey images without their channel axis, or samples for an input that takes them flat. */
static bool fit_reshaped(const Track *track, const Array *a, Item *item) {
    const Type *t = &track->port->type;
    const int64_t *s = a->shape;
    if (t->rank == 2 && a->rank >= 3 && s[0] && dim_is_constant(t->dim[1]))
        return fit_ranks(track, 2, (int64_t[]){s[0], a->elements / s[0]}, item);
    if (t->rank != 4 || a->rank < 2 || a->rank > 3)
        return false;
    int64_t count = a->rank == 3 ? s[0] : 1, height = s[a->rank - 2], width = s[a->rank - 1];
    return (dim_is(t->dim[1], 1) &&
            fit_ranks(track, 4, (int64_t[]){count, 1, height, width}, item)) ||
           (dim_is(t->dim[3], 1) &&
            fit_ranks(track, 4, (int64_t[]){count, height, width, 1}, item));
}

static bool fit_transposed(const Track *track, const Array *a, Item *item) {
    if (track->port->type.rank != 4 || a->rank < 3)
        return false;
    int64_t shape[ARRAY_MAX_RANK];
    memcpy(shape, a->shape, sizeof shape);
    const int64_t *from = a->shape + a->rank - 3;
    bool last = track->takes_photos && track->photo.channel_axis == 3;
    for (int i = 0; i < 3; i++)
        shape[a->rank - 3 + i] = from[(i + (last ? 1 : 2)) % 3];
    item->axes = last ? AXES_CHANNELS_TO_BACK : AXES_CHANNELS_TO_FRONT;
    return fit_ranks(track, a->rank, shape, item);
}

static void warn_once(Tracks *tracks, Track *track, const Array *array, const char *what) {
    if (!track->warned)
        diag_warning(tracks->diag, "%s, of shape %s, %s", array->name,
                     shape_text(tracks->arena, array->rank, array->shape), what);
    track->warned = true;
}

bool track_add_array(Tracks *tracks, Track *track, const Array *array) {
    Arena *arena = tracks->arena;
    Item item = {ITEM_ARRAY, array->path, .array = arena_copy(arena, array, sizeof *array)};
    const char *shape = shape_text(arena, array->rank, array->shape);
    if (!fit_ranks(track, array->rank, array->shape, &item) && !fit_reshaped(track, array, &item) &&
        !fit_transposed(track, array, &item)) {
        diag_file_error(tracks->diag, array->name, "has shape %s, but input '%s' is %s", shape,
                        track->port->name, type_text(arena, &track->port->type));
        diag_note(tracks->diag, "an array holds one sample, samples along axis 0, or stacked "
                                "batches; --input-shape compiles the model for another shape");
        return false;
    }
    if (!item.samples)
        return diag_file_error(tracks->diag, array->name, "has shape %s: no samples", shape);
    const Preprocess *settings = tracks->options.preprocess;
    if (array->kind == 'u' && array->item_bytes == 1 && track->port->type.elem == ELEM_F32 &&
        (settings->mean.count || settings->std.count))
        warn_once(tracks, track, array, "is fed as it is: --mean and --std apply to image files");
    if (item.axes)
        warn_once(tracks, track, array, "fits only with its channel axis moved, and is read so");
    track_add(tracks, track, item);
    return true;
}

static bool check_photo_settings(Tracks *tracks, const Track *track, const char *path) {
    const Preprocess *s = tracks->options.preprocess;
    const char *problem = NULL;
    if (!track->takes_photos)
        problem = "that is not an image of 1 or 3 channels; give arrays instead";
    else if (track->port->type.elem != ELEM_F32 &&
             !preprocess_is_compiled_in(s, track->port->type.elem) &&
             (s->mean.count || s->std.count))
        problem = "integers cannot take --mean or --std";
    else if (s->mean.count > track->photo.channels || s->std.count > track->photo.channels)
        problem = "one channel takes one --mean and one --std";
    return !problem ||
           diag_file_error(tracks->diag, path, "input '%s' is %s: %s", track->port->name,
                           type_text(tracks->arena, &track->port->type), problem);
}

bool track_add_image(Tracks *tracks, Track *track, const char *path) {
    const QccFraming *f = &track->photo;
    Item item = {ITEM_IMAGE, path, .samples = 1, .batch = 1};
    QccPlacement *p = &item.placement;
    Image image;
    if (!image_read_size(path, &image, tracks->diag) || !check_photo_settings(tracks, track, path))
        return false;
    track->batched = f->rank != 3 || f->channel_axis < 0;
    QccTensor sample = {0};
    bool placed = qcc_frame_prepare(f, &(QccFrame){NULL, image.height, image.width}, &sample, p,
                                    NULL) == QCC_OK;
    memcpy(item.shape, sample.shape, sizeof sample.shape);
    if (!placed || !takes_shape(track, item.shape)) {
        diag_file_error(tracks->diag, path, "the %dx%d image becomes %dx%d, %s input '%s', %s",
                        image.height, image.width, p->canvas_height, p->canvas_width,
                        placed ? "which does not fit" : "which cannot be cropped for",
                        track->port->name, type_text(tracks->arena, &track->port->type));
        diag_note(tracks->diag, "sizes are height by width; --resize, --fit and --crop set them");
        return false;
    }
    track_add(tracks, track, item);
    return true;
}

/* Turns each `rows` by `columns` matrix of `t` over, in place. */
static void transpose_samples(Arena *arena, Tensor *t, int64_t rows, int64_t columns) {
    size_t size = elem_size(t->elem);
    const char *from = arena_copy(arena, t->data, tensor_bytes(t));
    for (int64_t i = 0; i < tensor_elements(t); i++) {
        int64_t within = i % (rows * columns);
        int64_t to = i - within + within % columns * rows + within / columns;
        memcpy((char *)t->data + (size_t)to * size, from + (size_t)i * size, size);
    }
}

static bool read_image(const Track *track, const Item *item, Arena *arena, Tensor *out,
                       Diag *diag) {
    Image image;
    if (!image_read(arena, item->path, &image, diag))
        return false;
    QccFrame frame = {image.pixels, image.height, image.width, 0, QCC_PIXELS_RGB};
    QccTensor sample = {out->data, .capacity = (size_t)tensor_elements(out)};
    QccError error;
    return qcc_frame_fit(&track->photo, &frame, &sample, NULL, &error) == QCC_OK ||
           diag_file_error(diag, item->path, "%s", error.message);
}

/* Fills `out` from one item, starting at the track's sample `first`. */
static bool read_part(Track *track, const Item *item, int64_t first, Tensor *out, Diag *diag) {
    int64_t each = tensor_product(out, track->batched, out->rank);
    Arena *scratch = arena_create();
    bool ok = true;
    if (item->kind == ITEM_IMAGE)
        ok = read_image(track, item, scratch, out, diag);
    else if (item->kind == ITEM_RANDOM)
        random_fill(track, first, each, out);
    else
        ok = array_read(&track->reader, item->array, (first - item->first) * each,
                        tensor_elements(out), out->elem, out->data, diag);
    if (item->axes == AXES_CHANNELS_TO_FRONT)
        transpose_samples(scratch, out, each / out->shape[1], out->shape[1]);
    if (item->axes == AXES_CHANNELS_TO_BACK)
        transpose_samples(scratch, out, out->shape[3], each / out->shape[3]);
    arena_free(scratch);
    return ok;
}

bool track_read(Track *track, Span span, Arena *arena, Tensor *out, Diag *diag) {
    const Type *t = &track->port->type;
    Item head = *track_item(track, span.first);
    if (track->batched)
        head.shape[0] = span.rows;
    if (!shape_is_sane(t->rank, head.shape))
        return diag_file_error(diag, head.path, "a batch of shape %s is too large; lower --batch",
                               shape_text(arena, t->rank, head.shape));
    *out = tensor_create(arena, t->elem, t->rank, head.shape);
    size_t each = tensor_bytes(out) / (size_t)span.rows;
    char *data = out->data;
    for (int64_t done = 0, count; done < span.samples; done += count) {
        const Item *item = track_item(track, span.first + done);
        count = item->first + item->samples - span.first - done;
        count = count < span.samples - done ? count : span.samples - done;
        Tensor part = *out;
        part.data = data + (size_t)done * each;
        if (track->batched)
            part.shape[0] = count;
        if (!read_part(track, item, span.first + done, &part, diag))
            return false;
    }
    for (int64_t row = span.samples; row < span.rows; row++)
        memcpy(data + (size_t)row * each, data + (size_t)(row - 1) * each, each);
    return true;
}
