/* An .npz file is a zip archive of .npy files. */
#include "compiler/data/array.h"
#include "ir/file.h"

#include <errno.h>
#include <string.h>
#include <zip.h>

/* Deflate, which NumPy uses, reaches 1,032. */
enum { MOST_INFLATION = 2048 };

typedef struct {
    zip_t *archive;
    zip_file_t *file;
} Member;

static zip_t *open_archive(const char *path, Diag *diag) {
    int code;
    zip_t *archive = zip_open(path, ZIP_RDONLY, &code);
    if (!archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        diag_file_error(diag, path, "is truncated, or not an .npz file: %s",
                        zip_error_strerror(&error));
        zip_error_fini(&error);
    }
    return archive;
}

static bool member_open(const Array *array, Member *m, Diag *diag) {
    m->archive = open_archive(array->path, diag);
    if (!m->archive)
        return false;
    m->file = zip_fopen_index(m->archive, (zip_uint64_t)array->member, 0);
    if (m->file)
        return true;
    diag_file_error(diag, array->name, "cannot read: %s", zip_strerror(m->archive));
    zip_discard(m->archive);
    return false;
}

static int64_t member_read(const Array *array, Member *m, char *out, size_t bytes, Diag *diag) {
    int64_t got = zip_fread(m->file, out, bytes);
    if (got < 0)
        diag_file_error(diag, array->name, "is damaged: %s", zip_file_strerror(m->file));
    return got;
}

static void member_close(Member *m) {
    zip_fclose(m->file);
    zip_discard(m->archive);
}

bool npz_list(Arena *arena, const char *path, Arrays *arrays, Diag *diag) {
    zip_t *archive = file_check_regular(path, diag) ? open_archive(path, diag) : NULL;
    if (!archive)
        return false;
    *arrays = (Arrays){0};
    for (int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)i, 0);
        if (!name || !path_has_extension(name, ".npy"))
            continue;
        const char *key = arena_strndup(arena, name, strlen(name) - strlen(".npy"));
        LIST_PUSH(arena, arrays, (Array){path, key, path, i});
    }
    zip_discard(archive);
    return arrays->count || diag_file_error(diag, path, "is a zip archive that holds no arrays");
}

bool npz_open(Arena *arena, Array *array, Diag *diag) {
    array->name = arena_printf(arena, "%s['%s']", array->path, array->key);
    Member m;
    if (!member_open(array, &m, diag))
        return false;
    char start[NPY_LONGEST_HEADER + 1] = {0};
    zip_stat_t status = {0};
    zip_stat_index(m.archive, (zip_uint64_t)array->member, 0, &status);
    int64_t got = member_read(array, &m, start, NPY_LONGEST_HEADER, diag);
    member_close(&m);
    /* Samples are counted by the recorded size before anything is unpacked. */
    if (got >= 0 && status.size / MOST_INFLATION > (uint64_t)file_size(array->path))
        return diag_file_error(diag, array->name,
                               "is damaged: it claims more than %d times the size of its file",
                               MOST_INFLATION);
    return got >= 0 && npy_parse_header(start, got, (int64_t)status.size, array, diag);
}

/* Reads to the end, where libzip checks the CRC, but no further than the header promises. */
static bool copy_member(const Array *array, Member *m, FILE *stream, Diag *diag) {
    int64_t left = array->header_bytes + array->elements * array->item_bytes, got;
    char buffer[1 << 16];
    while ((got = member_read(array, m, buffer, sizeof buffer, diag)) > 0 && (left -= got) >= 0)
        fwrite(buffer, 1, (size_t)got, stream);
    if (got < 0)
        return false;
    if (left)
        return diag_file_error(diag, array->name, "is damaged: its size is not the one recorded");
    return (fflush(stream) == 0 && !ferror(stream)) ||
           diag_file_error(diag, array->name, "cannot unpack: %s", strerror(errno));
}

FILE *npz_extract(const Array *array, Diag *diag) {
    Member m;
    if (!member_open(array, &m, diag))
        return NULL;
    FILE *stream = tmpfile();
    if (!stream) {
        diag_file_error(diag, array->name, "cannot unpack: %s", strerror(errno));
    } else if (!copy_member(array, &m, stream, diag)) {
        fclose(stream);
        stream = NULL;
    }
    member_close(&m);
    return stream;
}
