/* What the files of the ONNX importer share. */
#ifndef QCC_COMPILER_IMPORT_ONNX_ONNX_H
#define QCC_COMPILER_IMPORT_ONNX_ONNX_H

#include "compiler/import/lower.h"
#include "compiler/import/rows.h"
#include "compiler/import/stored.h"

enum { ONNX_OLDEST_OPSET = 7, ONNX_NEWEST_OPSET = 29 };

/* False if qcc holds no tensor of that ONNX element type. */
bool onnx_stored_type(int64_t number, StoredType *type);
/* False too for an integer that qcc widens, which would not wrap around where the model's does. */
bool onnx_computed_type(int64_t number, StoredType *type);
/* For messages, as in "string". */
const char *onnx_type_name(int64_t number);
/* A list that is operand `index` from opset `since` on, and before that the attribute `name`.
 * Empty if it is absent. */
Ints onnx_ints(Importer *im, const char *name, int index, int since);
/* These take their attributes from the node. The bias may be NULL. */
Value *onnx_conv(Importer *im, Value *x, Value *weight, Value *bias);
Value *onnx_average_pool(Importer *im, Value *x);

#define TABLE(name) extern const ImportRow onnx_##name##_rows[];
#include "compiler/import/onnx/tables.def"
#undef TABLE

#endif
