/* From the DATA of a command line to the files of each input. Throughout, `only` is the input that
 * a path is known to be for, or NULL. */
#include "compiler/data/folder.h"
#include "compiler/data/text.h"
#include "compiler/data/track.h"
#include "ir/read_log.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { DEEPEST_FOLDER = 4, MOST_TITLE_ROWS = 64, MOST_KEYS_SHOWN = 20 };

typedef enum { FILE_OTHER, FILE_NPY, FILE_NPZ, FILE_IMAGE, FILE_FOREIGN } FileKind;

static const struct {
    FileKind kind;
    const char *extension, *magic;
} file_kinds[] = {
    {FILE_NPY, ".npy", "\x93NUMPY"},
    {FILE_NPZ, ".npz"},
    {FILE_IMAGE, ".jpg", "\xff\xd8\xff"},
    {FILE_IMAGE, ".jpeg"},
    {FILE_IMAGE, ".png", "\x89PNG"},
    {FILE_FOREIGN, ".bmp"},
    {FILE_FOREIGN, ".gif"},
    {FILE_FOREIGN, ".webp"},
    {FILE_FOREIGN, ".tif"},
    {FILE_FOREIGN, ".tiff"},
    {FILE_FOREIGN, ".heic"},
    {FILE_FOREIGN, ".avif"},
    {FILE_FOREIGN, ".ppm"},
    {FILE_FOREIGN, ".pgm"},
};

/* By content, or else by extension, so that a damaged sample is reported and not skipped. */
static FileKind file_kind(const char *path) {
    char start[8] = {0};
    FILE *stream = path_is_file(path) ? fopen(path, "rb") : NULL;
    if (stream) {
        start[fread(start, 1, sizeof start - 1, stream)] = '\0';
        fclose(stream);
    }
    for (int i = 0; i < COUNT(file_kinds); i++)
        if (file_kinds[i].magic && strstr(start, file_kinds[i].magic) == start)
            return file_kinds[i].kind;
    for (int i = 0; i < COUNT(file_kinds); i++)
        if (path_has_extension(path, file_kinds[i].extension))
            return file_kinds[i].kind;
    return FILE_OTHER;
}

static bool takes_data(const Track *track) {
    return !track->flag || track->flag->remembered;
}

static bool needs_data(const Track *track) {
    return !track->flag && !photo_describes(track->port);
}

static const char *needed_names(const Tracks *tracks) {
    Strings names = {0};
    for (int i = 0; i < tracks->count; i++)
        if (needs_data(&tracks->items[i]))
            LIST_PUSH(tracks->arena, &names, tracks->items[i].port->name);
    return quoted_names(tracks->arena, names);
}

/* The input that a nameless array or image is for, or NULL. */
static Track *sole_track(const Tracks *tracks) {
    Track *found = NULL;
    int needed = 0;
    for (int i = 0; i < tracks->count; i++)
        if (needs_data(&tracks->items[i]) || tracks->count == 1) {
            found = &tracks->items[i];
            needed++;
        }
    return needed == 1 ? found : NULL;
}

static bool has_enough(const Tracks *tracks, const Track *only) {
    int64_t wanted = tracks->options.max_samples;
    if (only)
        return wanted && only->samples >= wanted;
    bool any = false;
    for (const Track *track = tracks->items; track < tracks_end(tracks); track++) {
        if (track->samples && track->samples < wanted)
            return false;
        any |= track->samples > 0;
    }
    return wanted && any;
}

static Array *find_member(Tracks *tracks, const Arrays *members, const Track *track) {
    const char *names[] = {track->port->name, path_safe_name(tracks->arena, track->port->name)};
    for (int n = 0; n < COUNT(names); n++)
        for (int i = 0; i < members->count; i++)
            if (strcmp(members->items[i].key, names[n]) == 0)
                return &members->items[i];
    return NULL;
}

static bool refuse_keys(Tracks *tracks, const char *path, const Arrays *members,
                        const Track *track) {
    Strings keys = {0};
    for (int i = 0; i < members->count && i < MOST_KEYS_SHOWN; i++)
        LIST_PUSH(tracks->arena, &keys, members->items[i].key);
    return diag_file_error(tracks->diag, path, "has no array for input '%s'; its keys are %s",
                           track->port->name, quoted_names(tracks->arena, keys));
}

static bool add_npz(Tracks *tracks, const char *path, Track *only) {
    Arrays members;
    if (!npz_list(tracks->arena, path, &members, tracks->diag))
        return false;
    const Track *sole = only ? only : sole_track(tracks);
    for (Track *track = tracks->items; track < tracks_end(tracks); track++) {
        if (only ? track != only : !takes_data(track))
            continue;
        Array *array = find_member(tracks, &members, track);
        if (!array && track == sole && members.count == 1)
            array = members.items;
        if (!array && (only || needs_data(track)))
            return refuse_keys(tracks, path, &members, track);
        if (array && !(npz_open(tracks->arena, array, tracks->diag) &&
                       track_add_array(tracks, track, array)))
            return false;
    }
    return true;
}

static bool add_file(Tracks *tracks, const char *path, FileKind kind, Track *only) {
    if (kind == FILE_OTHER || kind == FILE_FOREIGN)
        return diag_file_error(tracks->diag, path,
                               "qcc reads JPEG, PNG, .npy and .npz; convert or remove this file");
    read_log_add(path);
    if (kind == FILE_NPZ)
        return add_npz(tracks, path, only);
    Track *track = only ? only : sole_track(tracks);
    if (!track) {
        diag_file_error(tracks->diag, path, "is data for one input, but the model needs %s",
                        needed_names(tracks));
        diag_note(tracks->diag, "give an .npz with a key for each input, a folder with "
                                "<input>.npy or <input>/ for each, or --feed NAME=VALUES");
        return false;
    }
    if (kind == FILE_IMAGE)
        return track_add_image(tracks, track, path);
    Array array;
    return npy_open(tracks->arena, path, &array, tracks->diag) &&
           track_add_array(tracks, track, &array);
}

/* <input>.npy, <input>.npz or <input>/ in the folder, or NULL. */
static const char *own_path(Tracks *tracks, const char *folder, const Track *track) {
    const char *name = path_safe_name(tracks->arena, track->port->name);
    const char *stem = path_join(tracks->arena, folder, name);
    static const char *const extensions[] = {"npy", "npz"};
    for (int i = 0; i < COUNT(extensions); i++) {
        const char *path = arena_printf(tracks->arena, "%s.%s", stem, extensions[i]);
        if (path_is_file(path))
            return path;
    }
    return name[strspn(name, ".")] && path_is_folder(stem) ? stem : NULL;
}

static bool add_folder(Tracks *tracks, const char *folder, Track *only, int depth);

static bool add_per_input(Tracks *tracks, const char *folder, int depth) {
    read_log_add(folder);
    for (Track *track = tracks->items; track < tracks_end(tracks); track++) {
        const char *path = takes_data(track) ? own_path(tracks, folder, track) : NULL;
        const char *name = path_safe_name(tracks->arena, track->port->name);
        if (!path && needs_data(track))
            return diag_file_error(tracks->diag, folder, "has no %s.npy or %s/ for input '%s'",
                                   name, name, track->port->name);
        for (const Track *other = tracks->items; path && other < track; other++)
            if (strcmp(path_safe_name(tracks->arena, other->port->name), name) == 0)
                return diag_file_error(tracks->diag, path,
                                       "could be for input '%s' or '%s'; give an .npz with their "
                                       "exact names as keys",
                                       other->port->name, track->port->name);
        if (path && !(path_is_folder(path) ? add_folder(tracks, path, track, depth + 1)
                                           : add_file(tracks, path, file_kind(path), track)))
            return false;
    }
    return true;
}

/* Subfolders, such as one for each class, count only where the folder has no samples itself. */
static bool add_folder(Tracks *tracks, const char *folder, Track *only, int depth) {
    for (int i = 0; !only && i < tracks->count; i++)
        if (takes_data(&tracks->items[i]) && own_path(tracks, folder, &tracks->items[i]))
            return add_per_input(tracks, folder, depth);
    Strings paths;
    if (!folder_list(tracks->arena, folder, &paths, tracks->diag))
        return false;
    bool has_samples = false;
    for (int i = 0; i < paths.count && !has_enough(tracks, only); i++) {
        FileKind kind = path_is_folder(paths.items[i]) ? FILE_OTHER : file_kind(paths.items[i]);
        if (kind != FILE_OTHER && !add_file(tracks, paths.items[i], kind, only))
            return false;
        has_samples |= kind != FILE_OTHER;
    }
    for (int i = 0; !has_samples && depth < DEEPEST_FOLDER && i < paths.count; i++)
        if (!has_enough(tracks, only) && path_is_folder(paths.items[i]) &&
            !add_folder(tracks, paths.items[i], only, depth + 1))
            return false;
    return true;
}

/* Beside the list first, then in the working directory. */
static const void *find_listed(void *context, const char *name) {
    Tracks *tracks = context;
    const char *folder = path_folder(tracks->arena, tracks->options.path);
    const char *beside = *name == '/' ? name : path_join(tracks->arena, folder, name);
    return path_is_file(beside) ? beside : path_is_file(name) ? name : NULL;
}

static bool add_list(Tracks *tracks, const char *list) {
    Lines rows;
    if (!text_read_rows(tracks->arena, list, &rows, tracks->diag)) {
        diag_note(tracks->diag,
                  "data is a JPEG, PNG, .npy or .npz file, a list of them or a folder");
        return false;
    }
    bool started = false;
    for (int i = 0; i < rows.count && !has_enough(tracks, NULL); i++) {
        const char *row = rows.items[i].text, *rest;
        const char *path = text_leading_name(tracks->arena, row, find_listed, tracks, &rest);
        if (!path && !started && i < MOST_TITLE_ROWS && !text_names_a_sample(row) &&
            i + 1 < rows.count)
            continue;
        if (!path)
            return diag_file_error(tracks->diag, list,
                                   "line %d: '%.300s' names no file beside the list or in the "
                                   "working directory",
                                   rows.items[i].number, row);
        if (!add_file(tracks, path, file_kind(path), NULL))
            return false;
        started = true;
    }
    return true;
}

bool tracks_list(Tracks *tracks) {
    const char *path = tracks->options.path;
    if (access(path, R_OK) != 0)
        return diag_file_error(tracks->diag, path, "cannot open: %s", strerror(errno));
    if (path_is_folder(path))
        return add_folder(tracks, path, NULL, 0);
    FileKind kind = file_kind(path);
    return kind == FILE_OTHER ? add_list(tracks, path) : add_file(tracks, path, kind, NULL);
}
