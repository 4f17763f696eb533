/* Inside a dataset: each input has a track of items, and each item holds one or more samples. */
#ifndef QCC_COMPILER_DATA_TRACK_H
#define QCC_COMPILER_DATA_TRACK_H

#include "compiler/data/array.h"
#include "compiler/data/photo.h"

typedef enum { ITEM_ARRAY, ITEM_IMAGE, ITEM_RANDOM } ItemKind;
typedef enum { AXES_KEPT, AXES_CHANNELS_TO_FRONT, AXES_CHANNELS_TO_BACK } AxisChange;

typedef struct {
    ItemKind kind;
    const char *path;
    int64_t first, samples;
    int64_t batch;           /* samples that the file has together */
    int64_t shape[MAX_RANK]; /* of the input, but for the batch axis */
    const Array *array;
    AxisChange axes;
    QccPlacement placement;
} Item;

typedef enum {
    ROLE_SAMPLES,  /* goes sample by sample with the leading track */
    ROLE_PER_FEED, /* has one whole tensor for each feed */
    ROLE_SHARED,   /* has one whole tensor for all feeds */
    ROLE_PHOTO,    /* is derived from each photo */
    ROLE_FLAG,     /* comes from --feed */
} Role;

typedef struct {
    const Port *port;
    Role role;
    bool batched; /* axis 0 counts samples */
    bool takes_photos;
    QccFraming photo;
    const FeedValue *flag;
    LIST(Item) items;
    int64_t samples;
    ArrayReader reader;
    bool warned;
} Track;

typedef struct {
    Arena *arena;
    Diag *diag;
    DataOptions options; /* its preprocess is never NULL */
    Track *items;
    int count;
} Tracks;

static inline const Track *tracks_end(const Tracks *tracks) {
    return tracks->items + tracks->count;
}

/* listing.c: adds the items that the options' path stands for. */
bool tracks_list(Tracks *tracks);
/* random.c */
bool tracks_add_random(Tracks *tracks);
void random_fill(const Track *track, int64_t sample, int64_t elements, Tensor *out);

/* track.c. Adding refuses a shape that the input cannot take. */
bool track_add_array(Tracks *tracks, Track *track, const Array *array);
bool track_add_image(Tracks *tracks, Track *track, const char *path);
void track_add(Tracks *tracks, Track *track, Item item);
/* 0 where the model leaves it free. */
int64_t track_fixed_batch(const Track *track);
const Item *track_item(const Track *track, int64_t sample);

typedef struct {
    int64_t first, samples;
    int64_t rows; /* the samples, and copies of the last */
} Span;

bool track_read(Track *track, Span span, Arena *arena, Tensor *out, Diag *diag);

#endif
