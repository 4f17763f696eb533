/* How TensorFlow maps a range of real numbers to codes and back. The importer decodes with it, and
 * quantize_graph encodes. All of it is in f32, as in TensorFlow's kernels. */
#ifndef QCC_COMPILER_IMPORT_TENSORFLOW_ENCODING_H
#define QCC_COMPILER_IMPORT_TENSORFLOW_ENCODING_H

#include "ir/type.h"

typedef enum { TF_MIN_COMBINED, TF_MIN_FIRST, TF_SCALED } TfMode;
/* The values of the attribute `mode`, then NULL. */
extern const char *const tf_mode_names[];

typedef struct {
    float low, high;
} TfRange;

#define TF_LEAST_WIDTH 0.01f

/* The range that QuantizeV2 uses when asked for `range`: it holds 0, and is at least `least_width`
 * times as wide as the greatest of 1 and its ends. */
TfRange tf_usable_range(TfRange range, float least_width);

/* The quint8 code. Not for TF_SCALED. */
uint8_t tf_encode(float x, TfRange range, TfMode mode);

/* A code stands for code * step + offset. */
typedef struct {
    float step, offset;
} TfDecoding;

/* Whether it is u8, i8 or i32, as which quint8, qint8 and qint32 are read. */
bool tf_holds_codes(Elem elem);
/* `elem` holds codes. Only TF_SCALED knows `narrow_range`. */
TfDecoding tf_decoding(Elem elem, TfRange range, TfMode mode, bool narrow_range);

#endif
