/* A model as its framework wrote it, in one form for all formats. A reader fills this in; one
 * driver then cuts, sorts and prunes it, and hands each node to its row in the format's table. */
#ifndef QCC_COMPILER_IMPORT_SOURCE_H
#define QCC_COMPILER_IMPORT_SOURCE_H

#include "compiler/import/import.h"
#include "ir/file.h"

typedef struct Source Source;

/* A scalar is a list of one. Bools and element types are integers, in the format's numbering. */
typedef struct {
    const char *name;
    Ints ints;
    Floats floats;
    Strings strings;
    const Tensor *tensor;
    const Source *graph;
} SourceAttr;

/* Names a tensor; each name has one producer. An empty name is an omitted one. */
typedef struct {
    const char *name;
    const char *slot; /* for formats whose operands go by name, else NULL */
} SourceEdge;

typedef struct {
    const char *name, *op;
    LIST(SourceEdge) inputs, outputs;
    LIST(SourceAttr) attrs;
} SourceNode;

/* A tensor that no node produces, or whose type the model declares. */
typedef struct {
    const char *name;
    Type type;           /* RANK_UNKNOWN if undeclared; extents are constants or symbols */
    const Tensor *value; /* of a constant */
    const char *problem; /* why qcc cannot hold it, as in "is a string"; an error only if used */
} SourceTensor;

struct Source {
    LIST(SourceNode) nodes; /* in any order */
    LIST(SourceTensor) tensors;
    Strings inputs, outputs;
    int64_t version; /* of the operator set */
};

/* The node being imported and its operands; importer.h has the calls. */
typedef struct Importer Importer;

typedef struct {
    const char *op;
    void (*import)(Importer *im);
    int argument; /* lets several rows share a function */
} ImportRow;

typedef struct {
    const char *name;
    bool (*recognise)(const char *path, Bytes start);
    /* Also sets model->detail and model->files. */
    bool (*read)(Arena *arena, const char *path, Source *source, Model *model, Diag *diag);
    const ImportRow *rows; /* ends with {0} */
} Format;

#endif
