#include "compiler/running/outputs.h"

#include "compiler/data/array.h"
#include "compiler/data/folder.h"
#include "compiler/data/text.h"
#include "ir/map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INDEX_VERSION = 1 };

typedef struct {
    int64_t begin, end;
} Interval;

typedef struct {
    const char *stem;
    FILE *stream;        /* STEM.npy in the staging folder: a header, then every piece */
    LIST(Tensor) pieces; /* one for each feed, without data */
    int64_t rows;
    bool split; /* the pieces cannot be joined */
    bool warned;
} Output;

/* A file of the data, and what it gave. */
typedef struct {
    const char *path;
    Interval samples, feeds;
    Interval *rows; /* for each output */
} Origin;

struct OutputWriter {
    Arena *arena;
    Diag *diag;
    const Ports *ports;
    const char *folder, *staging;
    bool made_folder;
    Output *outputs;
    LIST(Origin) origins;
    int64_t feeds;
    Map earlier; /* the files that the index of an earlier run lists */
};

/* A name that needs no change has first claim on its file; those that collide get a number. */
static void choose_stems(OutputWriter *w) {
    Map taken = {0};
    map_put(w->arena, &taken, "index.json", w);
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < w->ports->count; i++) {
            const char *name = w->ports->items[i].name, *safe = path_safe_name(w->arena, name);
            const char *base =
                arena_printf(w->arena, "%s%.200s", safe[strspn(safe, ".")] ? "" : "_", safe);
            const char *stem = base;
            for (int n = 2; round == 2 && map_get(&taken, stem); n++)
                stem = arena_printf(w->arena, "%s_%d", base, n);
            if (w->outputs[i].stem || map_get(&taken, stem) || (!round && strcmp(stem, name) != 0))
                continue;
            if (strcmp(stem, safe) != 0)
                diag_note(w->diag, "output '%s' is written under the name %s", name, stem);
            w->outputs[i].stem = stem;
            map_put(w->arena, &taken, stem, w);
        }
}

static const char *npy_path(const OutputWriter *w, const char *folder, const Output *o) {
    return arena_printf(w->arena, "%s.npy", path_join(w->arena, folder, o->stem));
}

static const char *piece_name(const OutputWriter *w, const Output *o, int64_t feed) {
    int digits = snprintf(NULL, 0, "%" PRId64, w->feeds - 1);
    return arena_printf(w->arena, "%s/%0*" PRId64 ".npy", o->stem, digits < 3 ? 3 : digits, feed);
}

static bool cannot_write(const OutputWriter *w, const char *path) {
    return diag_file_error(w->diag, path, "cannot write: %s", strerror(errno));
}

OutputWriter *outputs_open(Arena *arena, const Runner *runner, const char *folder, Diag *diag) {
    OutputWriter *w = NEW(arena, OutputWriter);
    *w = (OutputWriter){arena, diag, &runner->outputs, folder,
                        .made_folder = !path_is_folder(folder)};
    w->outputs = NEW_ARRAY(arena, Output, runner->outputs.count);
    if (!path_make_folders(arena, folder, diag))
        return NULL;
    choose_stems(w);
    w->staging = mkdtemp(arena_printf(arena, "%s/.qcc-XXXXXX", folder));
    bool ok = w->staging != NULL;
    for (int i = 0; ok && i < w->ports->count; i++) {
        Output *o = &w->outputs[i];
        o->stream = fopen(npy_path(w, w->staging, o), "w+b");
        ok = o->stream != NULL;
        if (ok)
            npy_write_header(o->stream, &(Tensor){0});
    }
    if (ok)
        return w;
    cannot_write(w, folder);
    outputs_close(w);
    return NULL;
}

static bool joins(const Tensor *a, const Tensor *b) {
    for (int i = 1; i < a->rank; i++)
        if (a->shape[i] != b->shape[i])
            return false;
    return a->rank > 0;
}

static void add_piece(OutputWriter *w, Output *o, const Feed *feed, Tensor t,
                      const int64_t *starts) {
    if (starts && t.rank) {
        t.shape[0] = starts[feed->samples];
    } else if (feed->samples < feed->rows && !o->warned) {
        diag_warning(w->diag,
                     "%s does not go by sample along axis 0, so it includes the copies "
                     "that filled the batch of %d",
                     o->stem, feed->rows);
        o->warned = true;
    }
    if (tensor_bytes(&t))
        fwrite(t.data, 1, tensor_bytes(&t), o->stream);
    t.data = NULL;
    o->split |= o->pieces.count && !joins(o->pieces.items, &t);
    o->rows += t.rank ? t.shape[0] : 1;
    LIST_PUSH(w->arena, &o->pieces, t);
}

bool outputs_add(OutputWriter *w, const Result *result) {
    const Feed *feed = result->feed;
    int count = w->ports->count;
    const int64_t **starts = NEW_ARRAY(result->arena, const int64_t *, count);
    int64_t *before = NEW_ARRAY(result->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        starts[i] = result_row_starts(result, i);
        before[i] = w->outputs[i].rows;
        add_piece(w, &w->outputs[i], feed, result->outputs[i], starts[i]);
        if (ferror(w->outputs[i].stream))
            return cannot_write(w, w->folder);
    }
    for (int s = 0; s < feed->samples; s++) {
        bool is_new =
            !w->origins.count || w->origins.items[w->origins.count - 1].path != feed->files[s];
        if (is_new)
            LIST_PUSH(w->arena, &w->origins,
                      (Origin){feed->files[s],
                               {feed->first_sample + s},
                               {w->feeds},
                               NEW_ARRAY(w->arena, Interval, count)});
        Origin *origin = &w->origins.items[w->origins.count - 1];
        origin->samples.end = feed->first_sample + s + 1;
        origin->feeds.end = w->feeds + 1;
        for (int i = 0; i < count; i++) {
            if (is_new)
                origin->rows[i].begin = before[i] + (starts[i] ? starts[i][s] : 0);
            origin->rows[i].end = starts[i] ? before[i] + starts[i][s + 1] : w->outputs[i].rows;
        }
    }
    w->feeds++;
    return true;
}

static Tensor joined(const Output *o) {
    Tensor t = o->pieces.items[0];
    t.shape[0] = o->rows;
    return t;
}

static bool stage_piece(OutputWriter *w, const Output *o, int index) {
    NewFile file;
    if (!new_file_open(w->arena, path_join(w->arena, w->staging, piece_name(w, o, index)), &file,
                       w->diag))
        return false;
    Arena *scratch = arena_create();
    const Tensor *piece = &o->pieces.items[index];
    Tensor t = tensor_create(scratch, piece->elem, piece->rank, piece->shape);
    bool ok = fread(t.data, 1, tensor_bytes(&t), o->stream) == tensor_bytes(&t);
    npy_write(file.stream, &t);
    arena_free(scratch);
    return new_file_commit(&file, w->diag) && (ok || cannot_write(w, w->folder));
}

static bool stage(OutputWriter *w, Output *o) {
    Tensor whole = joined(o);
    if (fseek(o->stream, 0, SEEK_SET) != 0)
        return cannot_write(w, w->folder);
    npy_write_header(o->stream, &whole);
    if (fflush(o->stream) != 0)
        return cannot_write(w, w->folder);
    if (o->split && !path_make_folders(w->arena, path_join(w->arena, w->staging, o->stem), w->diag))
        return false;
    for (int i = 0; o->split && i < o->pieces.count; i++)
        if (!stage_piece(w, o, i))
            return false;
    const char *file = npy_path(w, w->folder, o), *folder = path_join(w->arena, w->folder, o->stem);
    if (o->split ? path_is_file(folder) : path_is_folder(file))
        return diag_file_error(w->diag, o->split ? folder : file, "is in the way of an output");
    return true;
}

static json_t *interval_json(Interval interval) {
    return json_pack("[II]", (json_int_t)interval.begin, (json_int_t)interval.end);
}

static json_t *origin_json(const OutputWriter *w, const Origin *origin) {
    json_t *rows = json_object(), *pieces = json_object();
    for (int i = 0; i < w->ports->count; i++) {
        const Output *o = &w->outputs[i];
        const char *name = utf8_repair(w->arena, w->ports->items[i].name);
        json_t *value = o->split ? json_array() : interval_json(origin->rows[i]);
        for (int64_t feed = origin->feeds.begin; o->split && feed < origin->feeds.end; feed++)
            json_array_append_new(value, json_string(piece_name(w, o, feed)));
        json_object_set_new(o->split ? pieces : rows, name, value);
    }
    return json_pack("{ss so so so}", "file", utf8_repair(w->arena, origin->path), "samples",
                     interval_json(origin->samples), "rows", rows, "pieces", pieces);
}

static const char *shown_name(const OutputWriter *w, const Output *o) {
    return arena_printf(w->arena, "%s%s", o->stem, o->split ? "/" : ".npy");
}

static bool stage_index(const OutputWriter *w) {
    NewFile file;
    if (!new_file_open(w->arena, path_join(w->arena, w->staging, "index.json"), &file, w->diag))
        return false;
    json_t *outputs = json_object(), *files = json_array();
    for (int i = 0; i < w->ports->count; i++)
        json_object_set_new(outputs, utf8_repair(w->arena, w->ports->items[i].name),
                            json_string(shown_name(w, &w->outputs[i])));
    for (int i = 0; i < w->origins.count; i++)
        json_array_append_new(files, origin_json(w, &w->origins.items[i]));
    json_t *index = json_pack("{si so so}", "format_version", INDEX_VERSION, "outputs", outputs,
                              "files", files);
    json_dumpf(index, file.stream, JSON_INDENT(1));
    fputc('\n', file.stream);
    json_decref(index);
    return new_file_commit(&file, w->diag);
}

static void note_earlier(OutputWriter *w, const json_t *name) {
    if (json_is_string(name))
        map_put(w->arena, &w->earlier, arena_strdup(w->arena, json_string_value(name)), w);
}

static void read_earlier_index(OutputWriter *w) {
    const char *path = path_join(w->arena, w->folder, "index.json"), *key;
    json_t *index = path_is_file(path) ? json_load_file(path, 0, NULL) : NULL, *value;
    json_object_foreach(json_object_get(index, "outputs"), key, value) {
        note_earlier(w, value);
    }
    const json_t *files = json_object_get(index, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        json_object_foreach(json_object_get(json_array_get(files, i), "pieces"), key, value) {
            for (size_t k = 0; k < json_array_size(value); k++)
                note_earlier(w, json_array_get(value, k));
        }
    }
    json_decref(index);
}

static void remove_if_earlier(const OutputWriter *w, const char *name) {
    if (map_get(&w->earlier, name))
        remove(path_join(w->arena, w->folder, name));
}

/* What an earlier run left for this output in its other form would pass for a result. */
static bool remove_earlier(const OutputWriter *w, const Output *o) {
    const char *folder = path_join(w->arena, w->folder, o->stem);
    Strings paths = {0};
    if (path_is_folder(folder) && !folder_list(w->arena, folder, &paths, w->diag))
        return false;
    for (int i = 0; i < paths.count; i++)
        remove_if_earlier(w, path_join(w->arena, o->stem, path_base(paths.items[i])));
    remove_if_earlier(w, arena_printf(w->arena, "%s%s", o->stem, o->split ? ".npy" : "/"));
    return !o->split || path_make_folders(w->arena, folder, w->diag);
}

static bool publish(const OutputWriter *w, const char *name) {
    const char *path = path_join(w->arena, w->folder, name);
    return rename(path_join(w->arena, w->staging, name), path) == 0 || cannot_write(w, path);
}

static bool publish_output(const OutputWriter *w, const Output *o, FILE *summary) {
    bool ok = remove_earlier(w, o) && (o->split || publish(w, shown_name(w, o)));
    for (int i = 0; ok && o->split && i < o->pieces.count; i++)
        ok = publish(w, piece_name(w, o, i));
    Tensor whole = joined(o);
    Type type = tensor_type(&whole);
    if (ok && summary)
        fprintf(summary, "%s  %s\n", path_join(w->arena, w->folder, shown_name(w, o)),
                o->split ? arena_printf(w->arena, "%d arrays", o->pieces.count)
                         : type_text(w->arena, &type));
    return ok;
}

bool outputs_commit(OutputWriter *w, FILE *summary) {
    read_earlier_index(w);
    bool ok = stage_index(w);
    for (int i = 0; ok && i < w->ports->count; i++)
        ok = stage(w, &w->outputs[i]);
    for (int i = 0; ok && i < w->ports->count; i++)
        ok = publish_output(w, &w->outputs[i], summary);
    return ok && publish(w, "index.json");
}

void outputs_close(OutputWriter *w) {
    if (!w)
        return;
    for (int i = 0; i < w->ports->count; i++)
        if (w->outputs[i].stream)
            fclose(w->outputs[i].stream);
    if (w->staging)
        path_remove_tree(w->staging);
    if (w->made_folder)
        rmdir(w->folder); /* fails, as it should, once there are results in it */
}
