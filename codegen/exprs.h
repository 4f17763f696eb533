/* Turns dimensions into the rows of a program's expression table, each distinct one once. */
#ifndef QCC_CODEGEN_EXPRS_H
#define QCC_CODEGEN_EXPRS_H

#include "ir/dim.h"
#include "ir/map.h"
#include "qcc/program.h"

typedef struct {
    Arena *arena;
    LIST(QccExpr) rows;
    Map known; /* a row's text to its QccDim */
} Exprs;

/* `d` must be valid. A new symbol has the typical value 0. */
QccDim exprs_add(Exprs *exprs, Dim d);

#endif
