#include "compiler/statistics/file.h"

#include "ir/read_log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Raise it too when samples.c deals the feeds out differently. */
enum { FORMAT_VERSION = 1 };

typedef struct {
    char magic[8];
    uint64_t version;
} Preamble;

static const Preamble preamble = {{'Q', 'C', 'C', 'S', 'T', 'A', 'T', 'S'}, FORMAT_VERSION};

typedef struct {
    uint64_t size, checksum;
} SectionHeader;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "statistics are little-endian");
_Static_assert(sizeof(QccPlacement) == 8 * sizeof(int32_t), "it is stored as it is");

static int compare_indices(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int feed_indices_find(const FeedIndices *indices, int64_t index) {
    if (!indices->count)
        return -1;
    const int64_t *found =
        bsearch(&index, indices->items, (size_t)indices->count, sizeof index, compare_indices);
    return found ? (int)(found - indices->items) : -1;
}

void feed_indices_sort(FeedIndices *indices) {
    if (indices->count)
        qsort(indices->items, (size_t)indices->count, sizeof *indices->items, compare_indices);
}

static void put_head(WireWriter *w, const StatisticsHead *head) {
    origin_put(w, &head->origin);
    wire_put_number(w, head->shard.count);
    wire_put_number(w, head->shard.index);
    wire_put_number(w, head->inputs);
    wire_put_number(w, head->kept.count);
    for (int i = 0; i < head->kept.count; i++)
        wire_put_number(w, head->kept.items[i]);
}

static bool get_head(WireReader *r, StatisticsHead *head) {
    head->origin = origin_get(r);
    head->shard.count = (int)wire_get_number(r, MOST_SHARDS);
    head->shard.index = (int)wire_get_number(r, head->shard.count - 1);
    head->inputs = (int)wire_get_number(r, INT32_MAX);
    int64_t previous = -1;
    for (int left = wire_get_count(r, 1); left > 0; left--) {
        int64_t index = wire_get_number(r, head->origin.feeds - 1);
        if (wire_require(r, index > previous) && wire_require(r, shard_holds(head->shard, index)))
            LIST_PUSH(r->arena, &head->kept, index);
        previous = index;
    }
    return wire_finish(r);
}

static void put_feed(WireWriter *w, const Feed *feed, int inputs) {
    wire_put_number(w, feed->first_sample);
    wire_put_number(w, feed->rows);
    wire_put_number(w, feed->samples);
    for (int i = 0; i < feed->samples; i++)
        wire_put_text(w, path_base(feed->files[i]));
    wire_put_number(w, feed->placements != NULL);
    if (feed->placements)
        wire_put_bytes(w, feed->placements, (size_t)feed->samples * sizeof(QccPlacement));
    for (const Tensor *t = feed->tensors; t < feed->tensors + inputs; t++) {
        wire_put_number(w, t->elem);
        wire_put_number(w, t->rank);
        for (int i = 0; i < t->rank; i++)
            wire_put_number(w, t->shape[i]);
        wire_put_bytes(w, t->data, tensor_bytes(t));
    }
}

static Tensor get_tensor(WireReader *r) {
    Tensor t = {.elem = (Elem)wire_get_number(r, ELEM_I8)};
    t.rank = (int)wire_get_number(r, MAX_RANK);
    for (int i = 0; i < t.rank; i++)
        t.shape[i] = wire_get_number(r, TENSOR_MAX_ELEMENTS);
    if (!wire_require(r, shape_is_sane(t.rank, t.shape) && tensor_bytes(&t) <= r->rest.size))
        return (Tensor){0};
    t = tensor_create(r->arena, t.elem, t.rank, t.shape);
    wire_get_bytes(r, t.data, tensor_bytes(&t));
    for (int64_t i = 0; t.elem == ELEM_BOOL && i < tensor_elements(&t); i++)
        wire_require(r, ((const uint8_t *)t.data)[i] <= 1);
    return t;
}

static bool get_feed(WireReader *r, int inputs, Feed *feed) {
    *feed = (Feed){.first_sample = wire_get_number(r, INT64_MAX / 2)};
    feed->rows = (int)wire_get_number(r, INT32_MAX);
    feed->samples = wire_get_count(r, 1);
    if (!wire_require(r, feed->samples > 0 && feed->samples <= feed->rows &&
                             (size_t)inputs <= r->rest.size / 2))
        return false;
    const char **files = NEW_ARRAY(r->arena, const char *, feed->samples);
    for (int i = 0; i < feed->samples; i++)
        files[i] = wire_get_text(r);
    if (wire_get_number(r, 1)) {
        QccPlacement *placements = NEW_ARRAY(r->arena, QccPlacement, feed->samples);
        wire_get_bytes(r, placements, (size_t)feed->samples * sizeof *placements);
        feed->placements = placements;
    }
    Tensor *tensors = NEW_ARRAY(r->arena, Tensor, inputs);
    for (int i = 0; i < inputs; i++)
        tensors[i] = get_tensor(r);
    feed->files = files;
    feed->tensors = tensors;
    return wire_finish(r);
}

/* The head is section 0, and its checksum seeds the others. Frees the writer's arena. */
static uint64_t write_section(FILE *stream, uint64_t seed, int number, const WireWriter *w) {
    SectionHeader header = {w->size, digest_bytes(seed + (uint64_t)number, w->data, w->size)};
    fwrite(&header, sizeof header, 1, stream);
    if (w->size)
        fwrite(w->data, 1, w->size, stream);
    arena_free(w->arena);
    return header.checksum;
}

static uint64_t write_start(FILE *stream, const StatisticsHead *head,
                            const NamedStatistics *stats) {
    fwrite(&preamble, sizeof preamble, 1, stream);
    WireWriter w = {arena_create()};
    put_head(&w, head);
    uint64_t seed = write_section(stream, 0, 0, &w);
    w = (WireWriter){arena_create()};
    statistics_put(&w, stats);
    write_section(stream, seed, 1, &w);
    return seed;
}

bool statistics_file_write(const char *path, const StatisticsHead *head,
                           const NamedStatistics *stats, FeedReader *read_feed, const void *context,
                           Diag *diag) {
    Arena *arena = arena_create();
    NewFile file;
    bool ok = new_file_open(arena, path, &file, diag);
    uint64_t seed = ok ? write_start(file.stream, head, stats) : 0;
    for (int i = 0; ok && i < head->kept.count; i++) {
        WireWriter w = {arena_create()};
        Feed feed;
        ok = read_feed(context, head->kept.items[i], w.arena, &feed, diag);
        if (ok)
            put_feed(&w, &feed, head->inputs);
        write_section(file.stream, seed, 2 + i, &w);
    }
    ok = ok && new_file_commit(&file, diag);
    if (file.stream)
        new_file_discard(&file);
    arena_free(arena);
    return ok;
}

static bool refuse(const StatisticsFile *file, const char *fault, Diag *diag) {
    diag_file_error(diag, file->path, "%s", fault);
    diag_note(diag, "`qcc calibrate` writes such a file; copy it or make it again");
    return false;
}

bool statistics_file_damaged(const StatisticsFile *file, Diag *diag) {
    return refuse(file, "is damaged: its contents make no sense", diag);
}

typedef struct {
    const StatisticsFile *file;
    Diag *diag;
    FILE *stream;
    int64_t size;
    uint64_t checksum; /* of the last section read */
} Source;

static bool source_open(Source *s) {
    struct stat status;
    const char *path = s->file->path;
    /* Opening a pipe would wait for a writer. */
    if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && !(s->stream = fopen(path, "rb"))))
        return diag_file_error(s->diag, path, "cannot open: %s", strerror(errno));
    read_log_add(path);
    s->size = status.st_size;
    return s->stream || refuse(s->file, "is not a file of statistics, nor a file at all", s->diag);
}

static bool read_section(Source *s, int number, WireReader *r) {
    SectionHeader header;
    bool whole = fread(&header, sizeof header, 1, s->stream) == 1 && ftello(s->stream) <= s->size &&
                 header.size <= (uint64_t)(s->size - ftello(s->stream));
    uint8_t *data = arena_alloc(r->arena, whole ? header.size : 0, 1);
    if (!whole || fread(data, 1, header.size, s->stream) != header.size)
        return refuse(s->file, "is damaged: it is cut short", s->diag);
    r->rest = (Bytes){data, header.size};
    s->checksum = digest_bytes(s->file->seed + (uint64_t)number, data, header.size);
    return s->checksum == header.checksum ||
           refuse(s->file, "is damaged: a checksum does not match", s->diag);
}

static bool check_preamble(const Source *s) {
    Preamble found;
    if (fread(&found, sizeof found, 1, s->stream) != 1 ||
        memcmp(found.magic, preamble.magic, sizeof found.magic) != 0)
        return refuse(s->file, "is not a file of statistics", s->diag);
    return found.version == FORMAT_VERSION ||
           diag_file_error(s->diag, s->file->path,
                           "has format version %" PRIu64
                           ", and this qcc reads %d; calibrate again, or use the qcc that wrote it",
                           found.version, FORMAT_VERSION);
}

static bool survey(Arena *arena, Source *s, StatisticsFile *file) {
    WireReader r = {arena};
    if (!check_preamble(s) || !read_section(s, 0, &r))
        return false;
    if (!get_head(&r, &file->head))
        return statistics_file_damaged(file, s->diag);
    file->seed = s->checksum;
    file->offsets = NEW_ARRAY(arena, int64_t, 1 + file->head.kept.count);
    bool ok = true;
    for (int i = 0; ok && i <= file->head.kept.count; i++) {
        file->offsets[i] = ftello(s->stream);
        r = (WireReader){arena_create()};
        ok = read_section(s, 1 + i, &r);
        arena_free(r.arena);
    }
    return ok && (ftello(s->stream) == s->size ||
                  refuse(file, "is damaged: more follows its end", s->diag));
}

const StatisticsFile *statistics_file_open(Arena *arena, const char *path, Diag *diag) {
    StatisticsFile *file = NEW(arena, StatisticsFile);
    file->path = path;
    Source s = {file, diag};
    if (!source_open(&s))
        return NULL;
    bool ok = survey(arena, &s, file);
    fclose(s.stream);
    return ok ? file : NULL;
}

static bool load_section(const StatisticsFile *file, int number, WireReader *r, Diag *diag) {
    Source s = {file, diag};
    if (!source_open(&s))
        return false;
    fseeko(s.stream, file->offsets[number - 1], SEEK_SET);
    bool ok = read_section(&s, number, r);
    fclose(s.stream);
    return ok;
}

bool statistics_file_values(const StatisticsFile *file, Arena *arena, NamedStatistics *out,
                            Diag *diag) {
    WireReader r = {arena};
    if (!load_section(file, 1, &r, diag))
        return false;
    *out = statistics_get(&r, file->head.shard.count);
    return wire_finish(&r) || statistics_file_damaged(file, diag);
}

bool statistics_file_feed(const StatisticsFile *file, int64_t index, Arena *arena, Feed *feed,
                          Diag *diag) {
    int place = feed_indices_find(&file->head.kept, index);
    WireReader r = {arena};
    if (place >= 0 && !load_section(file, 2 + place, &r, diag))
        return false;
    return (place >= 0 && get_feed(&r, file->head.inputs, feed)) ||
           statistics_file_damaged(file, diag);
}
