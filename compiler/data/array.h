/* NumPy's .npy and .npz files. */
#ifndef QCC_COMPILER_DATA_ARRAY_H
#define QCC_COMPILER_DATA_ARRAY_H

#include "ir/diag.h"
#include "ir/type.h"

enum { ARRAY_MAX_RANK = MAX_RANK + 1 };

/* What a header says; the data stays on disk. */
typedef struct {
    const char *path;
    const char *key;  /* within an .npz, else NULL */
    const char *name; /* for messages: the path, with the key */
    int64_t member;   /* the key's index */
    char kind;        /* NumPy's letter: f, i, u or b */
    int item_bytes;
    bool swapped, fortran_order;
    int rank;
    int64_t shape[ARRAY_MAX_RANK];
    int64_t elements;
    int64_t header_bytes;
} Array;
typedef LIST(Array) Arrays;

bool npy_open(Arena *arena, const char *path, Array *array, Diag *diag);
/* Lists the members. Their headers are left to npz_open, so that unused ones may hold anything. */
bool npz_list(Arena *arena, const char *path, Arrays *arrays, Diag *diag);
bool npz_open(Arena *arena, Array *array, Diag *diag);

/* Keeps the last array open, which spares inflating a member again. All zeros to start with. */
typedef struct {
    const Array *array;
    FILE *stream;
} ArrayReader;

/* Reads `count` elements in row-major order as `elem`. A value that an integer type cannot hold
 * exactly is an error. */
bool array_read(ArrayReader *reader, const Array *array, int64_t first, int64_t count, Elem elem,
                void *out, Diag *diag);
void array_reader_close(ArrayReader *reader);

/* Of a 16-bit IEEE float. */
double half_value(uint16_t bits);
/* False if the tensor holds integers and `value` is not one in their range. */
bool tensor_set_exactly(Tensor *t, int64_t i, long double value);
/* As in "[8, 3, 32]". */
const char *shape_text(Arena *arena, int rank, const int64_t *shape);

/* Always of one size, so that a writer can append rows and then correct the shape. */
void npy_write_header(FILE *stream, const Tensor *t);
void npy_write(FILE *stream, const Tensor *t);

/* Between npy.c, npz.c and array.c. */
enum { NPY_LONGEST_HEADER = 4096 };
/* `start` holds the first bytes of the file, and a NUL after them. */
bool npy_parse_header(const char *start, int64_t start_bytes, int64_t file_bytes, Array *array,
                      Diag *diag);
/* A temporary file with the member's bytes, or NULL. */
FILE *npz_extract(const Array *array, Diag *diag);

#endif
