#include "codegen/bundle.h"

#include "codegen/c_text.h"
#include "codegen/emit.h"
#include "codegen/publish.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Emitter emitter;
    const BundleOptions *options;
    uint64_t seed;
} Contents;

static const char zeros[QCC_ALIGNMENT];

static void write_weights(const Contents *c, FILE *out) {
    const Schedule *schedule = c->emitter.schedule;
    QccWeightsHeader header = {.version = QCC_WEIGHTS_VERSION,
                               .size = schedule->program.weights_size,
                               .seed = c->seed,
                               .checksum = c->emitter.checksum};
    memcpy(header.magic, QCC_WEIGHTS_MAGIC, sizeof header.magic);
    fwrite(&header, sizeof header, 1, out);
    for (int i = 0; i < schedule->pieces.count; i++) {
        const QccPiece *piece = &schedule->pieces.items[i];
        fwrite(piece->data, 1, piece->size, out);
        fwrite(zeros, 1, -piece->size % QCC_ALIGNMENT, out);
    }
    fwrite(zeros, 1, sizeof zeros, out);
}

static void write_report(const Contents *c, FILE *out) {
    fputs(c->options->report ? c->options->report : "{}\n", out);
}

static void write_explanation(const Contents *c, FILE *out) {
    fputs(c->options->explanation ? c->options->explanation : "{}\n", out);
}

static void write_library(const Contents *c, FILE *out) {
    fwrite(c->options->library.data, 1, c->options->library.size, out);
}

typedef struct {
    const char *ending; /* after the bundle's name, or the whole name if it has no leading dot */
    void (*emit)(const Emitter *e, FILE *out); /* text that starts with EMIT_MARK */
    void (*write)(const Contents *c, FILE *out);
} Part;

/* With the weights first and the C file after the rest, a folder that has to be updated file by
 * file fails to load if it is caught in between. The library, which may be left out, is last. */
static const Part parts[] = {
    {".weights", .write = write_weights},
    {".h", emit_header},
    {".cmake", emit_cmake},
    {".mk", emit_make},
    {"explain.json", .write = write_explanation},
    {"report.json", .write = write_report},
    {".c", emit_source},
    {".so", .write = write_library},
};

#define FOR_EACH_PART(part) for (const Part *part = parts; part < parts + COUNT(parts); part++)

static bool is_named(const Part *part) {
    return part->ending[0] == '.';
}

static bool is_library(const Part *part) {
    return part->write == write_library;
}

static bool is_wanted(const BundleOptions *options, const Part *part) {
    return options->has_library || !is_library(part);
}

const char *bundle_library_name(Arena *arena, const char *name) {
    return arena_printf(arena, "lib%s.so", name);
}

static const char *part_path(Arena *arena, const char *folder, const char *name, const Part *part) {
    if (is_library(part))
        return path_join(arena, folder, bundle_library_name(arena, name));
    return path_join(arena, folder,
                     arena_printf(arena, "%s%s", is_named(part) ? name : "", part->ending));
}

static bool mentions_early(const char *path, const char *text) {
    char start[2048] = "";
    FILE *file = path_is_file(path) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return memmem(start, size, text, strlen(text)) != NULL;
}

static bool is_ours(Arena *arena, const char *path, const Part *part) {
    if (part->emit || is_library(part))
        return mentions_early(path, arena_printf(arena, " %s" EMIT_MARK, path_base(path)));
    return mentions_early(path, is_named(part) ? QCC_WEIGHTS_MAGIC : "qcc");
}

static bool holds_bundle(Arena *arena, const char *folder, const char *name) {
    FOR_EACH_PART(part) {
        if (part->emit && is_ours(arena, part_path(arena, folder, name, part), part))
            return true;
    }
    return false;
}

static Strings bundles_in(Arena *arena, const char *folder) {
    Strings names = {0};
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (!dot || strcmp(dot, ".c") != 0)
            continue;
        const char *name = arena_strndup(arena, entry->d_name, (size_t)(dot - entry->d_name));
        if (holds_bundle(arena, folder, name))
            LIST_PUSH(arena, &names, name);
    }
    if (listing)
        closedir(listing);
    return names;
}

bool bundle_name_is_taken(const char *name) {
    /* With the bundle on the include path, NAME.h would hide these. */
    static const char *const taken[] = {
        "assert",  "ctype",    "errno",   "features",  "float",       "limits", "locale", "math",
        "signal",  "stdarg",   "stdbool", "stddef",    "stdint",      "stdio",  "stdlib", "string",
        "strings", "inttypes", "time",    "qcc_model", "qcc_library", NULL};
    return attr_choice(taken, name) >= 0;
}

static bool check_name(const char *name, Diag *diag) {
    enum { LONGEST = 200 };
    if (!c_is_identifier(name) || strlen(name) > LONGEST)
        return diag_file_error(diag, NULL,
                               "the bundle's name '%.200s' must be a C identifier of at most %d "
                               "characters; choose another with --name",
                               name, LONGEST);
    return !bundle_name_is_taken(name) ||
           diag_file_error(diag, NULL,
                           "the bundle's name '%s' is taken by C or by the runtime; choose another "
                           "with --name",
                           name);
}

static bool check_folder(Arena *arena, const BundleOptions *options, Diag *diag) {
    const char *folder = options->folder, *name = options->name;
    struct stat status;
    if (!*folder)
        return diag_file_error(diag, NULL, "the bundle's folder has an empty name");
    if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return diag_file_error(diag, folder, "is a file, but a bundle is a folder");
    /* The files of a bundle stay qcc's even if some of them are damaged. */
    bool has_this = holds_bundle(arena, folder, name), has_any = bundles_in(arena, folder).count;
    FOR_EACH_PART(part) {
        const char *path = part_path(arena, folder, name, part);
        if (!is_wanted(options, part) || stat(path, &status) != 0)
            continue;
        bool ours = (has_this && !is_library(part)) || (has_any && !is_named(part)) ||
                    is_ours(arena, path, part);
        if (!ours || !S_ISREG(status.st_mode))
            return diag_file_error(diag, path,
                                   "is in the bundle's way, and qcc did not write it; move it, or "
                                   "choose another folder%s",
                                   is_named(part) ? " or --name" : "");
    }
    return true;
}

bool bundle_can_write(const BundleOptions *options, Diag *diag) {
    Arena *arena = arena_create();
    bool ok = check_name(options->name, diag) && check_folder(arena, options, diag);
    arena_free(arena);
    return ok;
}

/* Seeding the weights' checksum with the program's text ties each to the other. */
static bool seal(Contents *c, Diag *diag) {
    Emitter *e = &c->emitter;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (stream)
        emit_tables(e, stream);
    bool ok = stream && !ferror(stream);
    ok = stream && fclose(stream) == 0 && ok;
    e->tables = ok ? arena_strndup(e->arena, text, size) : NULL;
    free(text);
    if (!ok)
        return diag_error(diag, "out of memory for the bundle's C file");
    QccChecksum sum = qcc_checksum_start(size);
    qcc_checksum_add(&sum, e->tables, size);
    c->seed = qcc_checksum_value(&sum);
    sum = qcc_checksum_start(c->seed);
    for (int i = 0; i < e->schedule->pieces.count; i++)
        qcc_checksum_add(&sum, e->schedule->pieces.items[i].data,
                         e->schedule->pieces.items[i].size);
    qcc_checksum_add(&sum, zeros, sizeof zeros);
    e->checksum = qcc_checksum_value(&sum);
    return true;
}

static bool write_part(const void *context, int index, FILE *out) {
    const Contents *c = context;
    if (parts[index].emit)
        parts[index].emit(&c->emitter, out);
    else
        parts[index].write(c, out);
    return true;
}

static void remove_bundle(Arena *arena, const char *folder, const char *name) {
    FOR_EACH_PART(part) {
        const char *path = part_path(arena, folder, name, part);
        if (is_named(part) && is_ours(arena, path, part))
            unlink(path);
    }
}

static void remove_other_bundles(const void *context, const char *folder, Diag *diag) {
    const Emitter *e = &((const Contents *)context)->emitter;
    Strings names = bundles_in(e->arena, folder);
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], e->name) != 0) {
            remove_bundle(e->arena, folder, names.items[i]);
            diag_warning(diag, "'%s' replaces the bundle '%s' in %s: a folder holds one bundle",
                         e->name, names.items[i], folder);
        }
}

static bool publish_parts(const Contents *c, const char *folder, Diag *diag) {
    const Emitter *e = &c->emitter;
    Publication p = {e->arena, diag, .write = write_part, .tidy = remove_other_bundles,
                     .context = c};
    FOR_EACH_PART(part) {
        p.written += is_wanted(c->options, part);
        if (is_wanted(c->options, part) ||
            is_ours(e->arena, part_path(e->arena, folder, e->name, part), part))
            LIST_PUSH(e->arena, &p.names, part_path(e->arena, "", e->name, part));
    }
    return publish(&p, folder);
}

static bool check_port_names(const Nodes *ports, Diag *diag) {
    for (int i = 0; i < ports->count; i++) {
        const char *name = port_name(ports->items[i]);
        if (strlen(name) > C_MAX_STRING)
            return diag_error(diag, "the name '%.60s...' is longer than C's limit of %d bytes",
                              name, C_MAX_STRING);
    }
    return true;
}

bool bundle_write(const Graph *g, const BundleOptions *options, Diag *diag) {
    if (!bundle_can_write(options, diag) || !check_port_names(&g->inputs, diag) ||
        !check_port_names(&g->outputs, diag))
        return false;
    Arena *arena = arena_create();
    Contents c = {.emitter = {.arena = arena,
                              .schedule = schedule_graph(arena, g, &options->typical, diag),
                              .name = options->name,
                              .framing = options->framing,
                              .target = options->target,
                              .embeds_weights = options->embeds_weights},
                  .options = options};
    bool ok = c.emitter.schedule && seal(&c, diag) && publish_parts(&c, options->folder, diag);
    arena_free(arena);
    return ok;
}
