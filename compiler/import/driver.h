/* The driver's own state, between a Source and the graph. Rows need none of it. */
#ifndef QCC_COMPILER_IMPORT_DRIVER_H
#define QCC_COMPILER_IMPORT_DRIVER_H

#include "compiler/import/importer.h"
#include "ir/map.h"

#include <setjmp.h>

typedef struct {
    const Node *opaque;
    const char *message;
} Malformed;

typedef struct {
    const Format *format;
    Graph *g; /* its diag prints nothing: an error counts only if an output needs the node */
    Arena *scratch;
    Map rows;
    Map lasting; /* constant data, by address, to its place in the graph's arena */
    Map weights; /* transposed constants, by the original and the order of axes */
    LIST(Malformed) malformed;
    int counts;
    int64_t most_bytes; /* that the two arenas may come to */
} Driver;

/* What one tensor name of a Source stands for. */
typedef struct {
    const char *name;
    const SourceNode *producer;
    const SourceTensor *declared;
    bool is_input, is_output; /* of the graph being made */
    bool wanted, dead;
    Value *value;
} Named;
typedef LIST(Named *) NamedList;

/* The names of one graph. A subgraph also sees those of its parent. */
typedef struct Scope {
    Driver *driver;
    const struct Scope *parent;
    const Source *source;
    Map names;
    bool *needed; /* for each node */
} Scope;

/* One run of a row. */
typedef struct Attempt {
    jmp_buf escape;
    Scope *scope;
    bool *attr_read;
    const char *reason; /* NULL after an escape if an operand has no type */
    bool malformed;
} Attempt;

/* These report to the graph's diag. */
bool scope_open(Scope *scope, Driver *driver, const Source *source, const Scope *parent);
/* Marks the nodes and tensors that `outputs` depend on, back to the inputs. */
bool scope_prune(Scope *scope, Strings outputs);
/* Imports the needed nodes, each after those that it reads. */
bool scope_import(Scope *scope);

/* NULL if the name is unknown or empty. */
Named *scope_find(const Scope *scope, const char *name);
/* Makes a constant on first use. NULL if there is no value, or none yet. */
Value *scope_value(const Scope *scope, Named *named);
/* Runs the node's row, or makes it opaque. */
void scope_import_node(Scope *scope, const SourceNode *node);
/* Once the graph is whole. */
void scope_start_histories(const Scope *scope, NamedList inputs);

Driver driver_create(Graph *g, Arena *scratch, const Format *format);
/* Whether the import has taken more memory than the model's size justifies. */
bool driver_is_exhausted(const Driver *driver);
/* Gives data to a constant whose weights are missing. */
Tensor driver_filler(Driver *driver, Tensor t);
/* Notes that constant data lives as long as the graph. */
void driver_keep(Driver *driver, void *data);
/* Moves the other constants that are still in use out of the Source. */
void driver_copy_constants(Driver *driver);

/* Makes the graph of a Source; the names in `options` are the Source's. */
Graph *translate_source(Arena *arena, const Format *format, const Source *source,
                        const ImportOptions *options, Diag *diag);
/* Applies the options to a graph that was read as one. */
bool cut_graph(Graph *g, const ImportOptions *options);

#endif
