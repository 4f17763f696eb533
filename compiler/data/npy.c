/* The header of an .npy file. */
#include "compiler/data/array.h"
#include "ir/file.h"
#include "ir/read_log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, WRITTEN_HEADER_BYTES = 256, MOST_EMPTY_ROWS = 1 << 16 };
static const bool big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

const char *shape_text(Arena *arena, int rank, const int64_t *shape) {
    const char *text = "";
    for (int i = 0; i < rank; i++)
        text = arena_printf(arena, "%s%s%" PRId64, text, i ? ", " : "", shape[i]);
    return arena_printf(arena, "[%s]", text);
}

/* What follows `key` in the header's Python dictionary; empty if it is absent. */
static const char *value_of(const char *dictionary, const char *key) {
    const char *at = strstr(dictionary, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool parse_type(const char *text, Array *array) {
    if (!*text || !strchr("<>|=", *text) || !text[1] || !strchr("fiub", text[1]))
        return false;
    long bytes = strtol(text + 2, NULL, 10);
    if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
        return false;
    array->swapped = *text == (big_endian ? '<' : '>');
    array->kind = text[1];
    array->item_bytes = (int)bytes;
    return array->kind != 'f' || bytes > 1;
}

static bool parse_shape(const char *text, Array *array) {
    if (*text++ != '(')
        return false;
    for (array->rank = 0; *(text += strspn(text, " ,L")) != ')'; array->rank++) {
        char *end;
        int64_t extent = strtoll(text, &end, 10);
        if (end == text || array->rank == ARRAY_MAX_RANK)
            return false;
        array->shape[array->rank] = extent;
        text = end;
    }
    /* A file may be larger than any one tensor, but no partial product may overflow. */
    int64_t bound = 1;
    array->elements = 1;
    for (int i = 0; i < array->rank; i++) {
        int64_t extent = array->shape[i];
        if (extent < 0 || __builtin_mul_overflow(bound, extent ? extent : 1, &bound) || bound >> 56)
            return false;
        array->elements *= extent;
    }
    return true;
}

static int64_t empty_rows(const Array *array) {
    int64_t rows = 1;
    for (int i = 0; i < array->rank && array->shape[i]; i++)
        rows *= array->shape[i];
    return rows;
}

static bool parse_dictionary(const char *dictionary, Array *array, Diag *diag) {
    const char *type = value_of(dictionary, "descr"), *order = value_of(dictionary, "_order");
    array->fortran_order = *order == 'T';
    if (!*type || !*order || !parse_shape(value_of(dictionary, "shape"), array))
        return diag_file_error(diag, array->name, "the .npy header is damaged");
    /* No bytes back these extents, which would otherwise count as so many samples. */
    if (!array->elements && empty_rows(array) > MOST_EMPTY_ROWS)
        return diag_file_error(diag, array->name, "has no elements, in more than %d rows",
                               MOST_EMPTY_ROWS);
    if (parse_type(type, array))
        return true;
    diag_file_error(diag, array->name, "holds elements of type '%.*s', not plain numbers",
                    (int)strcspn(type, "'\""), type);
    diag_note(diag, "save floats, integers or bools; samples of differing shapes each get a file");
    return false;
}

bool npy_parse_header(const char *start, int64_t start_bytes, int64_t file_bytes, Array *array,
                      Diag *diag) {
    const uint8_t *bytes = (const uint8_t *)start;
    if (start_bytes < 12 || memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return diag_file_error(diag, array->name, "%s",
                               file_bytes ? "is not an .npy file" : "is empty");
    if (bytes[6] < 1 || bytes[6] > 3)
        return diag_file_error(diag, array->name, "is .npy version %d; qcc reads 1 to 3", bytes[6]);
    int prefix = bytes[6] == 1 ? 10 : 12;
    int64_t length = 0;
    for (int i = prefix - 1; i >= 8; i--)
        length = length << 8 | bytes[i];
    array->header_bytes = prefix + length;
    if (array->header_bytes > file_bytes)
        return diag_file_error(diag, array->name, "is truncated within its header");
    char dictionary[NPY_LONGEST_HEADER];
    snprintf(dictionary, sizeof dictionary, "%.*s",
             (int)(length < start_bytes ? length : start_bytes), start + prefix);
    if (!parse_dictionary(dictionary, array, diag))
        return false;
    int64_t needed = array->header_bytes + array->elements * array->item_bytes;
    if (needed != file_bytes)
        return diag_file_error(
            diag, array->name, "%s: its header describes %" PRId64 " bytes, and it has %" PRId64,
            needed > file_bytes ? "is truncated" : "holds more than one array", needed, file_bytes);
    return true;
}

bool npy_open(Arena *arena, const char *path, Array *array, Diag *diag) {
    *array = (Array){.path = arena_strdup(arena, path)};
    array->name = array->path;
    FILE *stream = file_open(path, diag);
    if (!stream)
        return false;
    read_log_add(path);
    char start[NPY_LONGEST_HEADER + 1] = {0};
    int64_t start_bytes = (int64_t)fread(start, 1, NPY_LONGEST_HEADER, stream);
    fclose(stream);
    return npy_parse_header(start, start_bytes, file_size(path), array, diag);
}

void npy_write_header(FILE *stream, const Tensor *t) {
    static const char *const types[] = {[ELEM_F32] = "f4",  [ELEM_I32] = "i4", [ELEM_I64] = "i8",
                                        [ELEM_BOOL] = "b1", [ELEM_U8] = "u1",  [ELEM_I8] = "i1"};
    enum { LENGTH = WRITTEN_HEADER_BYTES - 10 };
    fwrite(MAGIC "\1", 1, MAGIC_BYTES + 2, stream);
    fwrite((uint8_t[]){LENGTH, 0}, 1, 2, stream);
    int used = fprintf(stream, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                       big_endian ? '>' : '<', types[t->elem]);
    for (int i = 0; i < t->rank; i++)
        used += fprintf(stream, "%" PRId64 ",", t->shape[i]);
    fprintf(stream, "%-*s\n", LENGTH - 1 - used, ")}");
}

void npy_write(FILE *stream, const Tensor *t) {
    npy_write_header(stream, t);
    if (tensor_bytes(t))
        fwrite(t->data, 1, tensor_bytes(t), stream);
}
