/* An ONNX graph under construction, as expressions. Nothing has a name or a place until the file is
 * written, which leaves out what no output needs. */
#ifndef QCC_COMPILER_EXPORT_TERM_H
#define QCC_COMPILER_EXPORT_TERM_H

#include "ir/attr.h"
#include "ir/diag.h"

enum { ONNX_OPSET = 19 };

typedef struct {
    const char *name;
    AttrKind kind; /* ATTR_INT, ATTR_FLOAT, ATTR_STRING or ATTR_INTS */
    int64_t integer;
    float real;
    const char *text;
    Ints integers;
} TermAttr;

typedef enum {
    TERM_INPUT,
    TERM_CONSTANT,
    TERM_NODE,   /* also stands for its first result */
    TERM_RESULT, /* a later result of in[0] */
} TermKind;

typedef struct Term {
    TermKind kind;
    Arena *arena;
    const char *op;
    const char *source; /* what its name starts with, or NULL */
    int in_count;
    struct Term **in; /* NULL for an omitted operand */
    LIST(TermAttr) attrs;
    int results;     /* of a node */
    int index;       /* of a result */
    Tensor constant; /* its scales are ignored */

    /* The writer's. */
    const char *name;
    bool written;
} Term;

Term *term_node(Arena *arena, const char *op, int in_count, Term *const *in);
/* Shares the data. */
Term *term_constant(Arena *arena, Tensor t);
/* Result `index` of a node that has `count`. */
Term *term_result(Term *node, int index, int count);

/* Each gives a node an attribute, and returns it. */
Term *with_int(Term *node, const char *name, int64_t value);
Term *with_float(Term *node, const char *name, float value);
Term *with_text(Term *node, const char *name, const char *value);
Term *with_ints(Term *node, const char *name, Ints value);

/* The number by which ONNX knows the type. */
int onnx_elem(Elem elem);

typedef struct {
    const char *name;
    Type type;
    Term *term;
} TermPort;
typedef LIST(TermPort) TermPorts;

/* The file appears whole or not at all. */
bool terms_write(Arena *arena, const TermPorts *inputs, const TermPorts *outputs, const char *path,
                 Diag *diag);

#endif
