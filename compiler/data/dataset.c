/* Lines the inputs' tracks up, and cuts them into feeds. */
#include "compiler/data/text.h"
#include "compiler/data/track.h"
#include "ir/map.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef LIST(Span) Spans;

struct Dataset {
    Tracks tracks;
    Track *lead; /* whose samples are counted; NULL if no input takes data */
    Spans feeds;
    Spans *wholes; /* for each track: its tensors as the files have them */
};

static Spans *wholes_of(const Dataset *d, const Track *track) {
    return &d->wholes[track - d->tracks.items];
}

static bool attach_flag(Dataset *d, const FeedValue *flag) {
    Arena *arena = d->tracks.arena;
    Strings names = {0};
    for (Track *track = d->tracks.items; track < tracks_end(&d->tracks); track++) {
        if (strcmp(track->port->name, flag->name) == 0) {
            track->flag = flag;
            return true;
        }
        LIST_PUSH(arena, &names, track->port->name);
    }
    return diag_error(d->tracks.diag, "--feed names '%s', but the model's inputs are %s",
                      flag->name, quoted_names(arena, names));
}

static bool start_tracks(Dataset *d, const Ports *inputs) {
    const Preprocess *settings = d->tracks.options.preprocess;
    for (int i = 0; i < inputs->count; i++) {
        Track *track = &d->tracks.items[i];
        track->port = arena_copy(d->tracks.arena, &inputs->items[i], sizeof(Port));
        const Type *t = &track->port->type;
        if (t->rank == RANK_UNKNOWN)
            return diag_error(d->tracks.diag, "input '%s' has no shape; give it with --input-shape",
                              track->port->name);
        track->batched = t->rank > 0 && !dim_is(t->dim[0], 0);
        track->takes_photos = photo_input(inputs, i, settings, &track->photo);
    }
    for (int i = 0; i < settings->feeds.count; i++)
        if (!attach_flag(d, &settings->feeds.items[i]))
            return false;
    return true;
}

/* How many of `most` samples from `first` on have one shape. */
static int64_t alike(const Track *track, int64_t first, int64_t most) {
    const Item *head = track_item(track, first), *item = head;
    const Item *end = track->items.items + track->items.count;
    size_t bytes = (size_t)(track->port->type.rank - track->batched) * sizeof(int64_t);
    for (; item < end && item->first < first + most; item++)
        if (memcmp(item->shape + track->batched, head->shape + track->batched, bytes) != 0)
            return item->first - first;
    return most < track->samples - first ? most : track->samples - first;
}

/* The samples from `first` on that go together: `batch` of them, or with 0 as the file has them. */
static Span span_at(const Track *track, int64_t first, int64_t batch) {
    const Item *item = track_item(track, first);
    int64_t fixed = track_fixed_batch(track);
    batch = fixed ? fixed : batch ? batch : item->batch - (first - item->first) % item->batch;
    int64_t samples = alike(track, first, batch);
    return (Span){first, samples, fixed ? fixed : samples};
}

static void choose_lead(Dataset *d) {
    for (Track *track = d->tracks.items; track < tracks_end(&d->tracks); track++) {
        Spans *wholes = wholes_of(d, track);
        for (int64_t at = 0; at < track->samples; at += wholes->items[wholes->count - 1].samples)
            LIST_PUSH(d->tracks.arena, wholes, span_at(track, at, 0));
        int most = d->lead ? wholes_of(d, d->lead)->count : 0;
        if (wholes->count > most ||
            (most && wholes->count == most && track->port->type.rank > d->lead->port->type.rank))
            d->lead = track;
    }
}

static bool leads_with_photos(const Dataset *d) {
    for (int i = 0; d->lead && i < d->lead->items.count; i++)
        if (!d->lead->items.items[i].placement.height)
            return false;
    return d->lead != NULL;
}

static bool choose_role(Dataset *d, Track *track) {
    const char *path = d->tracks.options.path, *name = track->port->name;
    if (!track->samples) {
        track->role = track->flag ? ROLE_FLAG : ROLE_PHOTO;
        if (track->flag || (photo_describes(track->port) && leads_with_photos(d)))
            return true;
        if (!d->lead)
            return diag_file_error(d->tracks.diag, path,
                                   "is empty of samples: it has no JPEG, PNG, .npy or .npz files");
        diag_file_error(d->tracks.diag, path, "has no samples for input '%s'", name);
        diag_note(d->tracks.diag, "add them, or give the input with --feed %s=VALUES", name);
        return false;
    }
    const Track *lead = d->lead;
    int wholes = wholes_of(d, track)->count;
    bool same_batch = track_fixed_batch(track) == track_fixed_batch(lead);
    bool tied = track->batched && !track_fixed_batch(track) && lead->batched &&
                dim_equal(track->port->type.dim[0], lead->port->type.dim[0]);
    int64_t wanted = d->tracks.options.max_samples;
    bool both_cut = wanted && track->samples >= wanted && lead->samples >= wanted;
    if ((same_batch && track->samples == lead->samples) ||
        (both_cut && same_batch && (tied || wholes > 1)))
        track->role = ROLE_SAMPLES;
    else if (!tied && (wholes == 1 || wholes == wholes_of(d, lead)->count))
        track->role = wholes == 1 ? ROLE_SHARED : ROLE_PER_FEED;
    else
        return diag_file_error(d->tracks.diag, path,
                               "has %" PRId64 " samples for input '%s' but %" PRId64 " for '%s'",
                               lead->samples, lead->port->name, track->samples, name);
    return true;
}

static void plan_feeds(Dataset *d) {
    const DataOptions *options = &d->tracks.options;
    bool keep_batches = false;
    for (Track *track = d->tracks.items; track < tracks_end(&d->tracks); track++)
        keep_batches |= track->role == ROLE_PER_FEED;
    int64_t end = d->lead->samples;
    end = options->max_samples && options->max_samples < end ? options->max_samples : end;
    for (int64_t at = 0; at < end; at += d->feeds.items[d->feeds.count - 1].samples) {
        Span span = span_at(d->lead, at, keep_batches ? 0 : options->batch);
        bool fixed = track_fixed_batch(d->lead) != 0;
        if (!keep_batches && !fixed && !options->batch && options->batch_limit &&
            span.samples > options->batch_limit)
            span.samples = options->batch_limit;
        span.samples = span.samples < end - at ? span.samples : end - at;
        for (Track *track = d->tracks.items; track < tracks_end(&d->tracks); track++)
            if (track->role == ROLE_SAMPLES)
                span.samples = alike(track, at, span.samples);
        span.rows = fixed ? span.rows : span.samples;
        LIST_PUSH(d->tracks.arena, &d->feeds, span);
    }
}

Dataset *dataset_open(Arena *arena, const DataOptions *options, const Ports *inputs, Diag *diag) {
    Dataset *d = NEW(arena, Dataset);
    d->tracks =
        (Tracks){arena, diag, *options, NEW_ARRAY(arena, Track, inputs->count), inputs->count};
    d->wholes = NEW_ARRAY(arena, Spans, inputs->count);
    if (!options->preprocess)
        d->tracks.options.preprocess = NEW(arena, Preprocess);
    if (!start_tracks(d, inputs))
        return NULL;
    bool is_random = strcmp(options->path, "random") == 0;
    if (!(is_random ? tracks_add_random(&d->tracks) : tracks_list(&d->tracks)))
        return NULL;
    choose_lead(d);
    for (Track *track = d->tracks.items; track < tracks_end(&d->tracks); track++)
        if (!choose_role(d, track))
            return NULL;
    if (d->lead)
        plan_feeds(d);
    else
        LIST_PUSH(arena, &d->feeds, (Span){0, 1, 1});
    return d;
}

int64_t dataset_feed_count(const Dataset *d) {
    return d->feeds.count;
}

int64_t dataset_sample_count(const Dataset *d) {
    const Span *last = &d->feeds.items[d->feeds.count - 1];
    return last->first + last->samples;
}

static const char *const *files_of(Arena *arena, const Dataset *d, Span span) {
    const char **files = NEW_ARRAY(arena, const char *, span.samples);
    for (int64_t i = 0; i < span.samples; i++)
        files[i] = d->lead ? track_item(d->lead, span.first + i)->path : d->tracks.options.path;
    return files;
}

const char *const *dataset_files(Arena *arena, const Dataset *d) {
    return files_of(arena, d, (Span){0, dataset_sample_count(d)});
}

/* The values make the whole tensor or one sample of it, and a single value fills it. */
static bool read_flag(const Track *track, Span span, Arena *arena, Tensor *out, Diag *diag) {
    const Type *t = &track->port->type;
    Strings values = text_fields(arena, track->flag->values);
    int64_t shape[MAX_RANK], known = 1;
    int open_axis = -1;
    for (int i = 0; i < t->rank; i++) {
        bool fixed = dim_is_constant(t->dim[i]);
        shape[i] = fixed ? t->dim[i].value : i ? 1 : span.rows;
        known *= i ? shape[i] : 1;
        open_axis = !fixed && (i || values.count > 1) ? i : open_axis;
    }
    if (open_axis >= 0 && known && values.count > known && values.count % known == 0)
        shape[open_axis] = values.count / known;
    *out = tensor_create(arena, t->elem, t->rank, shape);
    int64_t total = tensor_elements(out), each = tensor_product(out, 1, t->rank);
    if (values.count != 1 && values.count != total && values.count != each)
        return diag_error(diag, "--feed gives %d values for input '%s', which is %s", values.count,
                          track->port->name, type_text(arena, t));
    for (int64_t i = 0; i < total; i++)
        if (!tensor_set_exactly(out, i, strtold(values.items[i % values.count], NULL)))
            return diag_error(diag, "--feed gives %s for input '%s', which %s cannot hold",
                              values.items[i % values.count], track->port->name,
                              elem_names[t->elem]);
    return true;
}

static Tensor describe_photos(const Track *track, const Feed *feed, Arena *arena) {
    Tensor t = tensor_create(arena, track->port->type.elem, 2, (int64_t[]){feed->rows, 2});
    for (int i = 0; i < feed->rows; i++) {
        Tensor row = {t.elem, .data = (char *)t.data + 2 * (size_t)i * elem_size(t.elem)};
        photo_describe(track->port, &feed->placements[i < feed->samples ? i : feed->samples - 1],
                       &row);
    }
    return t;
}

static bool read_input(Dataset *d, Track *track, int64_t index, const Feed *feed, Arena *arena,
                       Tensor *out, Diag *diag) {
    Span span = d->feeds.items[index];
    if (track->role == ROLE_FLAG)
        return read_flag(track, span, arena, out, diag);
    if (track->role == ROLE_PHOTO) {
        *out = describe_photos(track, feed, arena);
        return true;
    }
    if (track->role == ROLE_SAMPLES)
        return track_read(track, span, arena, out, diag);
    const Spans *wholes = wholes_of(d, track);
    span = wholes->items[track->role == ROLE_SHARED ? 0 : index % wholes->count];
    if (span.samples != span.rows || (track->role == ROLE_PER_FEED && index >= wholes->count))
        return diag_file_error(diag, track_item(track, span.first)->path,
                               "has %" PRId64 " rows, which do not make whole tensors of input "
                               "'%s', %s",
                               track->samples, track->port->name,
                               type_text(arena, &track->port->type));
    return track_read(track, span, arena, out, diag);
}

/* Extents that share a symbol must agree between inputs too. */
static bool check_symbols(const Dataset *d, const Feed *feed, Arena *arena, Diag *diag) {
    typedef struct {
        const Port *port;
        const Tensor *tensor;
        int64_t extent;
    } Sighting;
    Map earliest = {0};
    for (int k = 0; k < d->tracks.count; k++) {
        const Port *p = d->tracks.items[k].port;
        const Tensor *x = &feed->tensors[k];
        for (int i = 0; i < x->rank; i++) {
            const char *symbol = dim_text(arena, p->type.dim[i]);
            const Sighting here = {p, x, x->shape[i]}, *first = map_get(&earliest, symbol);
            if (!first)
                map_put(arena, &earliest, symbol, arena_copy(arena, &here, sizeof here));
            else if (first->extent != here.extent)
                return diag_file_error(
                    diag, feed->files[0],
                    "gives '%s' shape %s and '%s' shape %s, but they are %s and %s",
                    first->port->name, shape_text(arena, first->tensor->rank, first->tensor->shape),
                    p->name, shape_text(arena, x->rank, x->shape),
                    type_text(arena, &first->port->type), type_text(arena, &p->type));
        }
    }
    return true;
}

static const QccPlacement *placements_of(Arena *arena, const Dataset *d, Span span) {
    QccPlacement *placements = NEW_ARRAY(arena, QccPlacement, span.samples);
    for (int64_t i = 0; d->lead && i < span.samples; i++) {
        placements[i] = track_item(d->lead, span.first + i)->placement;
        if (!placements[i].height)
            return NULL;
    }
    return d->lead ? placements : NULL;
}

bool dataset_read(Dataset *d, int64_t index, Arena *arena, Feed *out, Diag *diag) {
    Span span = d->feeds.items[index];
    Tensor *tensors = NEW_ARRAY(arena, Tensor, d->tracks.count);
    *out = (Feed){tensors,
                  span.first,
                  (int)span.samples,
                  (int)span.rows,
                  files_of(arena, d, span),
                  placements_of(arena, d, span)};
    for (int i = 0; i < d->tracks.count; i++)
        if (!read_input(d, &d->tracks.items[i], index, out, arena, &tensors[i], diag))
            return false;
    return check_symbols(d, out, arena, diag);
}

void dataset_close(Dataset *d) {
    for (int i = 0; d && i < d->tracks.count; i++)
        array_reader_close(&d->tracks.items[i].reader);
}
