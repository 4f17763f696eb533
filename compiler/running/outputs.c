#include "compiler/running/outputs.h"

#include "codegen/publish.h"
#include "compiler/data/array.h"
#include "compiler/data/folder.h"
#include "compiler/data/text.h"
#include "compiler/json.h"
#include "ir/map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INDEX_VERSION = 1 };

static const char INDEX[] = "index.json";

typedef struct {
    int64_t begin, end;
} Interval;

typedef struct {
    const char *stem;
    FILE *spool;         /* the data of every piece, in a file without a name */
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

/* A .npy file to write. */
typedef struct {
    Tensor tensor; /* without data */
    FILE *spool;
    off_t offset;
} Extract;

struct OutputWriter {
    Arena *arena;
    Diag *diag;
    const Ports *ports;
    const char *folder;
    bool made_folder;
    Output *outputs;
    LIST(Origin) origins;
    int64_t feeds;
    Map earlier; /* the files that the index of an earlier run lists, until they are replaced */

    /* For the commit. */
    LIST(Extract) extracts;
    const char *index;
};

/* A name that needs no change has first claim on its file; those that collide get a number. */
static void choose_stems(OutputWriter *w) {
    Map taken = {0};
    map_put(w->arena, &taken, INDEX, w);
    map_put(w->arena, &taken, PUBLISH_STAGING, w);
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

static const char *piece_name(const OutputWriter *w, const Output *o, int64_t feed) {
    int digits = snprintf(NULL, 0, "%" PRId64, w->feeds - 1);
    return arena_printf(w->arena, "%s/%0*" PRId64 ".npy", o->stem, digits < 3 ? 3 : digits, feed);
}

static bool cannot_write(const OutputWriter *w) {
    return diag_file_error(w->diag, w->folder, "cannot write: %s", strerror(errno));
}

/* On the outputs' own disk, which has to hold them anyway. */
static bool open_spool(const OutputWriter *w, Output *o) {
    char *path = arena_printf(w->arena, "%s/.qcc-XXXXXX", w->folder);
    int file = mkstemp(path);
    if (file < 0)
        return cannot_write(w);
    unlink(path);
    o->spool = fdopen(file, "w+b");
    return o->spool || cannot_write(w);
}

static void note_earlier(OutputWriter *w, const json_t *name) {
    if (json_is_string(name))
        map_put(w->arena, &w->earlier, arena_strdup(w->arena, json_string_value(name)), w);
}

static bool read_earlier_index(OutputWriter *w) {
    const char *path = path_join(w->arena, w->folder, INDEX), *key;
    if (access(path, F_OK) != 0)
        return true;
    json_t *index = json_read_versioned(w->arena, path, "an index", INDEX_VERSION, &(Diag){0}),
           *value;
    json_t *outputs = json_object_get(index, "outputs"), *files = json_object_get(index, "files");
    bool is_ours = json_is_object(outputs) && json_is_array(files);
    json_object_foreach(outputs, key, value) {
        note_earlier(w, value);
    }
    for (size_t i = 0; i < json_array_size(files); i++) {
        json_object_foreach(json_object_get(json_array_get(files, i), "pieces"), key, value) {
            for (size_t k = 0; k < json_array_size(value); k++)
                note_earlier(w, json_array_get(value, k));
        }
    }
    json_decref(index);
    return is_ours || diag_file_error(w->diag, path,
                                      "is in the outputs' way, and this qcc did not write it; move "
                                      "it, or choose another folder");
}

OutputWriter *outputs_open(Arena *arena, const Runner *runner, const char *folder, Diag *diag) {
    OutputWriter *w = NEW(arena, OutputWriter);
    *w = (OutputWriter){arena, diag, &runner->outputs, folder,
                        .made_folder = !path_is_folder(folder)};
    w->outputs = NEW_ARRAY(arena, Output, runner->outputs.count);
    choose_stems(w);
    bool ok = path_make_folders(arena, folder, diag) && read_earlier_index(w);
    for (int i = 0; ok && i < w->ports->count; i++)
        ok = open_spool(w, &w->outputs[i]);
    if (ok)
        return w;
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
        fwrite(t.data, 1, tensor_bytes(&t), o->spool);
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
        if (fflush(w->outputs[i].spool) != 0 || ferror(w->outputs[i].spool))
            return cannot_write(w);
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

static const char *index_text(const OutputWriter *w) {
    json_t *outputs = json_object(), *files = json_array();
    for (int i = 0; i < w->ports->count; i++)
        json_object_set_new(outputs, utf8_repair(w->arena, w->ports->items[i].name),
                            json_string(shown_name(w, &w->outputs[i])));
    for (int i = 0; i < w->origins.count; i++)
        json_array_append_new(files, origin_json(w, &w->origins.items[i]));
    json_t *index = json_pack("{si so so}", "format_version", INDEX_VERSION, "outputs", outputs,
                              "files", files);
    return json_to_text(w->arena, index, JSON_INDENT(1));
}

static bool add_extracts(OutputWriter *w, const Output *o, Strings *names) {
    const char *path = path_join(w->arena, w->folder, o->split ? o->stem : shown_name(w, o));
    if (o->split ? path_is_file(path) : path_is_folder(path))
        return diag_file_error(w->diag, path, "is in the way of an output");
    off_t offset = 0;
    for (int i = 0; i < (o->split ? o->pieces.count : 1); i++) {
        Extract extract = {o->split ? o->pieces.items[i] : joined(o), o->spool, offset};
        offset += (off_t)tensor_bytes(&extract.tensor);
        LIST_PUSH(w->arena, &w->extracts, extract);
        LIST_PUSH(w->arena, names, o->split ? piece_name(w, o, i) : shown_name(w, o));
    }
    return true;
}

static void add_if_stale(const OutputWriter *w, const char *name, Strings *names) {
    if (map_get(&w->earlier, name) && path_is_file(path_join(w->arena, w->folder, name)))
        LIST_PUSH(w->arena, names, name);
}

/* What an earlier run left for this output under other names would pass for a result. */
static void add_stale_files(const OutputWriter *w, const Output *o, Strings *names) {
    Strings paths;
    folder_list(w->arena, path_join(w->arena, w->folder, o->stem), &paths, &(Diag){0});
    for (int i = 0; i < paths.count; i++)
        add_if_stale(w, path_join(w->arena, o->stem, path_base(paths.items[i])), names);
    add_if_stale(w, arena_printf(w->arena, "%s.npy", o->stem), names);
}

static bool write_file(const void *context, int index, FILE *out) {
    const OutputWriter *w = context;
    if (index == w->extracts.count)
        return fputs(w->index, out) >= 0;
    const Extract *extract = &w->extracts.items[index];
    npy_write_header(out, &extract->tensor);
    char buffer[1 << 16];
    bool ok = fseeko(extract->spool, extract->offset, SEEK_SET) == 0;
    for (size_t left = tensor_bytes(&extract->tensor); ok && left;) {
        size_t size = left < sizeof buffer ? left : sizeof buffer;
        ok = fread(buffer, size, 1, extract->spool) == 1 && fwrite(buffer, size, 1, out) == 1;
        left -= size;
    }
    return ok;
}

static void remove_emptied_folders(const void *context, const char *folder, Diag *diag) {
    (void)diag;
    const OutputWriter *w = context;
    for (const Output *o = w->outputs; o < w->outputs + w->ports->count; o++)
        if (map_get(&w->earlier, arena_printf(w->arena, "%s/", o->stem)))
            rmdir(path_join(w->arena, folder, o->stem));
}

static void print_output(const OutputWriter *w, const Output *o, FILE *summary) {
    Tensor whole = joined(o);
    Type type = tensor_type(&whole);
    fprintf(summary, "%s  %s\n", path_join(w->arena, w->folder, shown_name(w, o)),
            o->split ? arena_printf(w->arena, "%d arrays", o->pieces.count)
                     : type_text(w->arena, &type));
}

bool outputs_commit(OutputWriter *w, FILE *summary) {
    Publication p = {w->arena, w->diag, .write = write_file, .tidy = remove_emptied_folders,
                     .context = w};
    for (int i = 0; i < w->ports->count; i++)
        if (!add_extracts(w, &w->outputs[i], &p.names))
            return false;
    w->index = index_text(w);
    LIST_PUSH(w->arena, &p.names, INDEX);
    p.written = p.names.count;
    for (int i = 0; i < p.written; i++)
        map_put(w->arena, &w->earlier, p.names.items[i], NULL);
    for (int i = 0; i < w->ports->count; i++)
        add_stale_files(w, &w->outputs[i], &p.names);
    if (!publish(&p, w->folder))
        return false;
    for (int i = 0; summary && i < w->ports->count; i++)
        print_output(w, &w->outputs[i], summary);
    return true;
}

void outputs_close(OutputWriter *w) {
    if (!w)
        return;
    for (int i = 0; i < w->ports->count; i++)
        if (w->outputs[i].spool)
            fclose(w->outputs[i].spool);
    if (w->made_folder)
        rmdir(w->folder); /* fails, as it should, once there are results in it */
}
