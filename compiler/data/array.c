/* Reads part of an array and converts it. */
#include "compiler/data/array.h"

#include "ir/file.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

/* A long double holds every 64-bit integer exactly on the platforms that qcc supports. */
static long double element_at(const Array *array, const uint8_t *at) {
    uint64_t bits = 0;
    bool big_endian = array->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    for (int i = 0; i < array->item_bytes; i++)
        bits = bits << 8 | at[big_endian ? i : array->item_bytes - 1 - i];
    int unused = 64 - 8 * array->item_bytes;
    if (array->kind == 'i')
        return (long double)((int64_t)(bits << unused) >> unused);
    if (array->kind != 'f')
        return (long double)bits;
    if (array->item_bytes == 2)
        return half_value((uint16_t)bits);
    float single;
    double wide;
    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
    memcpy(&wide, &bits, sizeof wide);
    return array->item_bytes == 4 ? single : wide;
}

bool tensor_set_exactly(Tensor *t, int64_t i, long double value) {
    static const int64_t limits[][2] = {[ELEM_I32] = {INT32_MIN, INT32_MAX},
                                        [ELEM_I64] = {INT64_MIN, INT64_MAX},
                                        [ELEM_BOOL] = {0, 1},
                                        [ELEM_U8] = {0, UINT8_MAX},
                                        [ELEM_I8] = {INT8_MIN, INT8_MAX}};
    if (t->elem == ELEM_F32) {
        ((float *)t->data)[i] = (float)value;
        return true;
    }
    if (value != floorl(value) || value < limits[t->elem][0] || value > limits[t->elem][1])
        return false;
    tensor_set_int(t, i, (int64_t)value);
    return true;
}

static int64_t stored_index(const Array *array, int64_t index) {
    if (!array->fortran_order)
        return index;
    int64_t stored = 0;
    for (int i = array->rank - 1; i >= 0; i--) {
        stored = stored * array->shape[i] + index % array->shape[i];
        index /= array->shape[i];
    }
    return stored;
}

static bool convert(const Array *array, const uint8_t *data, int64_t first, int64_t count,
                    Tensor *out, Diag *diag) {
    if (out->elem == ELEM_F32 && array->kind == 'f' && array->item_bytes == sizeof(float) &&
        !array->swapped && !array->fortran_order) {
        memcpy(out->data, data + first * array->item_bytes, (size_t)count * sizeof(float));
        return true;
    }
    for (int64_t i = 0; i < count; i++) {
        long double value =
            element_at(array, data + stored_index(array, first + i) * array->item_bytes);
        if (!tensor_set_exactly(out, i, value))
            return diag_file_error(diag, array->name,
                                   "element %" PRId64 " is %.19Lg, which %s cannot hold", first + i,
                                   value, elem_names[out->elem]);
    }
    return true;
}

void array_reader_close(ArrayReader *reader) {
    if (reader->stream)
        fclose(reader->stream);
    *reader = (ArrayReader){0};
}

static bool reader_open(ArrayReader *reader, const Array *array, Diag *diag) {
    array_reader_close(reader);
    reader->stream = array->key ? npz_extract(array, diag) : file_open(array->path, diag);
    reader->array = reader->stream ? array : NULL;
    return reader->stream != NULL;
}

bool array_read(ArrayReader *reader, const Array *array, int64_t first, int64_t count, Elem elem,
                void *out, Diag *diag) {
    if (reader->array != array && !reader_open(reader, array, diag))
        return false;
    /* Mapped for this call alone, so only the pages of one read are ever resident. */
    size_t bytes = (size_t)(array->header_bytes + array->elements * array->item_bytes);
    uint8_t *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(reader->stream), 0);
    if (file == MAP_FAILED)
        return diag_file_error(diag, array->name, "cannot read: %s", strerror(errno));
    Tensor target = {.elem = elem, .data = out};
    bool ok = convert(array, file + array->header_bytes, first, count, &target, diag);
    munmap(file, bytes);
    return ok;
}
