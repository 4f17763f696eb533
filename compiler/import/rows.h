/* Rows for any format whose operands go by position. A comment names the row's argument. */
#ifndef QCC_COMPILER_IMPORT_ROWS_H
#define QCC_COMPILER_IMPORT_ROWS_H

#include "compiler/import/importer.h"

void row_identity(Importer *im);
void row_unary(Importer *im);    /* an Opcode */
void row_whole(Importer *im);    /* OP_FLOOR or OP_CEIL */
void row_formula(Importer *im);  /* a Formula */
void row_binary(Importer *im);   /* an Opcode */
void row_mirrored(Importer *im); /* an Opcode, which gets the operands in reverse */
void row_variadic(Importer *im); /* an Opcode, for any number of operands */
void row_range(Importer *im);
void row_tile(Importer *im);
void row_einsum(Importer *im);

#endif
