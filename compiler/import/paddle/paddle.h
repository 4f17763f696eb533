/* What Paddle's rows share. */
#ifndef QCC_COMPILER_IMPORT_PADDLE_PADDLE_H
#define QCC_COMPILER_IMPORT_PADDLE_PADDLE_H

#include "compiler/import/lower.h"
#include "compiler/import/paddle/reader.h"

#define TABLE(name) extern const ImportRow paddle_##name##_rows[];
#include "compiler/import/paddle/tables.def"
#undef TABLE

/* The slot X. */
Value *paddle_x(Importer *im);
/* Sets the main result, whatever its slot is called. */
void paddle_result(Importer *im, Value *v);
void paddle_results(Importer *im, const char *slot, Values values);

/* Many settings come as a tensor, a list of scalar tensors or an attribute. `names` lists the
 * slots, strongest first; its last word is both a slot and the attribute. */
/* The tensor, or the list as a vector. NULL if it is the attribute that counts. */
Value *paddle_setting(Importer *im, const char *names);
Dims paddle_dims(Importer *im, const char *names);
Ints paddle_ints(Importer *im, const char *names);
int64_t paddle_int(Importer *im, const char *names, int64_t fallback);
float paddle_float(Importer *im, const char *names, float fallback);
/* Of rank 0. It need not be constant. */
Value *paddle_scalar(Importer *im, const char *names, Elem elem, double fallback);

/* The numbers of an attribute, which must fill the shape. */
Value *paddle_literal(Importer *im, const SourceAttr *attr, Elem elem, Ints shape);
/* The attribute "values", or its older twin for one element type. */
const SourceAttr *paddle_value_list(Importer *im);
/* The element type that an attribute names; `fallback` if it is absent or negative. */
Elem paddle_elem(Importer *im, const char *name, Elem fallback);
bool paddle_channels_last(Importer *im);
/* Refuses the node if the operand is there. */
void paddle_without(Importer *im, const char *slot);

#endif
