/* What the rows of the TensorFlow importer share. */
#ifndef QCC_COMPILER_IMPORT_TENSORFLOW_TENSORFLOW_H
#define QCC_COMPILER_IMPORT_TENSORFLOW_TENSORFLOW_H

#include "compiler/import/lower.h"
#include "compiler/import/rows.h"
#include "compiler/import/stored.h"

/* False if qcc holds no tensor of that TensorFlow element type. */
bool tf_stored_type(int64_t number, StoredType *type);
/* As in "DT_STRING". */
const char *tf_type_name(int64_t number);

/* The element type that an attribute names. */
StoredType tf_type(Importer *im, const char *attr);
Elem tf_elem(Importer *im, const char *attr, Elem fallback);
/* By the attribute data_format. */
bool tf_channels_last(Importer *im);
/* An operand with a row of two amounts for each of `count` axes. */
void tf_amounts(Importer *im, Value *pairs, int count, Dims *before, Dims *after);

/* Where a convolution that stands for SpaceToBatchND, itself and BatchToSpaceND has their
 * operands. */
enum { TF_DILATED_BLOCK = 2, TF_DILATED_PADDINGS, TF_DILATED_CROPS };

#define TABLE(name) extern const ImportRow tf_##name##_rows[];
#include "compiler/import/tensorflow/tables.def"
#undef TABLE

#endif
