/* What qir.y hands to the code that builds the graph, a line at a time. */
#ifndef QCC_GRAMMAR_QIR_READER_H
#define QCC_GRAMMAR_QIR_READER_H

#include "grammar/syntax.h"
#include "ir/graph.h"
#include "ir/map.h"

/* A type, a tensor or a plain expression; parts that are not written are NULL. */
typedef struct {
    Location at;
    Expr *type;  /* a call: the element type, or "?", applied to the dimensions */
    Expr *quant; /* the name of its scales */
    Expr *value; /* for a tensor, a list, or a string with its place in the side file */
} QirValue;

typedef struct {
    Expr *name;
    QirValue value;
} QirAttr;
typedef LIST(QirAttr) QirAttrs;

typedef struct {
    Expr *type, *quant;
    Expr *name; /* a string, or the name "none" */
    QirValue min, max;
    Expr *chosen;
} QirResult;
typedef LIST(QirResult) QirResults;

typedef struct {
    Exprs labels;
    Expr *op;
    Exprs operands; /* labels, or the name "none" */
    QirAttrs attrs;
    QirResults results;
    Exprs sources;
    Expr *float_reason, *float_result;
} QirNode;

typedef struct {
    Syntax syntax; /* its arena is freed after reading; the graph's is not */
    Graph *g;
    const char *folder, *side_name;
    Map names;                /* "%label" to Value and "!name" to Quant */
    Map dims;                 /* those worked out so far */
    Map side_arrays;          /* those read so far, and their files */
    int64_t start_bytes;      /* of the graph's arena */
    LIST(Location) locations; /* by node id */
} QirReader;

/* Each returns false, or NULL, after an error. */

/* qir.l */
bool qir_parse_lines(QirReader *r, Bytes text);

/* qir.c */
bool qir_add_node(QirReader *r, const QirNode *line);
bool qir_order_ports(QirReader *r, Nodes *ports, Exprs names);

/* qir_values.c */
/* Fails once the graph takes more memory than its files justify. */
bool qir_check_size(QirReader *r, Location at);
bool qir_define(QirReader *r, const Expr *name, void *meaning);
void *qir_lookup(QirReader *r, const Expr *name);
bool qir_add_scales(QirReader *r, const Expr *name, QirValue scales, QirValue zero_points);
bool qir_type(QirReader *r, const Expr *e, Type *out);
/* A list, or a tensor of rank 1 and that element type. */
bool qir_vector(QirReader *r, QirValue v, Elem elem, Tensor *out);
bool qir_attr(QirReader *r, QirValue v, const AttrDesc *desc, void *attrs);

#endif
