/* Models that are already quantized are imported as the float graph that they stand for: each
 * rounding of an activation is a fake_quantize, and each weight is dequantized. The pass
 * keep-scales takes that graph back to integers. As in lower.h, nothing returns on failure. */
#ifndef QCC_COMPILER_IMPORT_LOWER_QUANTIZED_H
#define QCC_COMPILER_IMPORT_LOWER_QUANTIZED_H

#include "compiler/import/lower.h"

typedef enum { TIES_EVEN, TIES_AWAY, TIES_UP } Ties;

/* The numbers (stored - zero_point) * scale, for each whole `stored` from least to most. */
typedef struct {
    Floats scale;    /* one, or one for each index of `axis` */
    Ints zero_point; /* likewise, or none for 0 */
    int64_t axis;
    int64_t least, most;
    Ties ties; /* for constants; an activation's ties go to even, as in all our kernels */
} Grid;

/* The nearest number on the grid. */
Value *lower_fake_quantize(Importer *im, Value *x, const Grid *grid);
/* The stored number for it, as f32. */
Value *lower_quantize(Importer *im, Value *x, const Grid *grid);
/* What stored numbers of any type stand for. After lower_quantize, with or without casts, moves and
 * maximum pools between them, the pair leaves one fake_quantize. */
Value *lower_dequantize(Importer *im, Value *stored, const Grid *grid);

#endif
