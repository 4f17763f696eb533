/* A model as its framework wrote it, in one form for all formats. A reader fills this in; one
 * driver then cuts, sorts and prunes it, and hands each node to its row in the format's table.
 * It lives in an arena that is freed after the import: the driver copies what the graph keeps. */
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
    const char *problem; /* why qcc cannot hold it, as in "holds strings"; refuses if read */
} SourceAttr;

/* Names a tensor; each name has one producer. An empty name is an omitted one. */
typedef struct {
    const char *name;
    const char *slot; /* for formats whose operands go by name, else NULL */
} SourceEdge;

typedef struct {
    const char *name, *op; /* with an empty name, it goes by that of its first output */
    LIST(SourceEdge) inputs, outputs;
    LIST(SourceAttr) attrs;
    /* Tensors that are no operands, but come first. The node is dead if one of `controls` is;
     * `captures` are what its subgraphs read from outside. */
    Strings controls, captures;
} SourceNode;

enum { EXTENT_FREE = -1 };

/* A tensor that no node produces, or whose type the model declares. */
typedef struct {
    const char *name;
    Type type;           /* rank may be RANK_UNKNOWN; extents are numbers, symbols or EXTENT_FREE */
    const Tensor *value; /* of a constant; without data if its weights are missing */
    const char *problem; /* why qcc cannot hold it, as in "holds strings"; an error only if used */
    const char *stored;  /* the model's own type where f32 stands in for it, as in "f16" */
} SourceTensor;

struct Source {
    LIST(SourceNode) nodes; /* in any order */
    LIST(SourceTensor) tensors;
    Strings inputs, outputs; /* no node produces an input; each has an entry in `tensors` */
    int64_t version;         /* of the operator set */
    int64_t stored_bytes;    /* in the model's files; the driver sets it after reading */
};

/* The node being imported and its operands; importer.h has the calls. */
typedef struct Importer Importer;

typedef struct {
    const char *op;
    void (*import)(Importer *im);
    int argument;       /* lets several rows share a function */
    const char *limits; /* for the manual's table; NULL if there are none */
    bool merges;        /* runs unless all its operands are dead; dead ones seem omitted */
    bool partial; /* some of the format's own tests of it are refused: not counted as claimed */
} ImportRow;

typedef struct {
    const char *name;  /* as in Model.format */
    const char *title; /* for people, as in "ONNX" */
    /* `start` is the file's first 4 KiB, and empty for a folder. */
    bool (*recognise)(const char *path, Bytes start);
    /* Also sets model->detail and model->files. */
    bool (*read)(Arena *arena, const char *path, Source *source, Model *model, Diag *diag);
    /* Optional: the Source's name for a tensor that the user names, as "x" for "x:0". */
    const char *(*tensor_name)(Arena *arena, const char *name);
    /* Optional: changes the Source before the import, once its operators have been counted. The
     * names in `options` are the Source's. */
    bool (*rewrite)(Arena *arena, Source *source, const ImportOptions *options, Diag *diag);
    const ImportRow *const *tables; /* ends with NULL, and each table with {0} */
    bool strict_attrs;              /* an attribute that its row does not read refuses the node */
} Format;

/* Those of formats.def, then NULL. */
extern const Format *const import_formats[];
/* The first that recognises the file, or NULL. */
const Format *source_format(const char *path, Bytes start);

/* NULL if there is none. */
const SourceAttr *source_attr(const SourceNode *node, const char *name);
const char *source_node_name(const SourceNode *node);

#endif
