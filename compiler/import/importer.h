/* What a row of a format's table sees of the node that it imports; lower.h builds the result.
 *
 * No call here or in lower.h returns on failure: it jumps back to the driver, which drops what the
 * row has built and makes the node opaque. So rows check no results, and take memory only from
 * im->arena. Every value that a row gets has a known type. */
#ifndef QCC_COMPILER_IMPORT_IMPORTER_H
#define QCC_COMPILER_IMPORT_IMPORTER_H

#include "compiler/import/source.h"
#include "ir/build.h"

struct Importer {
    Graph *g;
    Arena *arena; /* the graph's */
    const SourceNode *node;
    int argument;    /* the row's */
    int64_t version; /* the Source's */
    struct Attempt *attempt;
};

/* The model is sound, but qcc cannot compile this node; say why, as in "mode 'x' is unsupported".
 * The graph can still be listed and drawn. */
_Noreturn void import_refuse(Importer *im, const char *format, ...) DIAG_FORMAT(2);
/* The node is malformed: the import fails if an output needs it. */
_Noreturn void import_fail(Importer *im, const char *format, ...) DIAG_FORMAT(2);
/* Passes on the result of a call of ir/build.h, unless that failed. */
Value *import_built(Importer *im, Value *v) __attribute__((returns_nonnull));

/* Operands, by position. */
Value *import_input(Importer *im, int index) __attribute__((returns_nonnull));
/* NULL if it is omitted, or `index` is out of range. */
Value *import_optional(Importer *im, int index);
Values import_inputs(Importer *im);
/* Operands, by slot. */
Value *import_slot(Importer *im, const char *slot) __attribute__((returns_nonnull));
Value *import_optional_slot(Importer *im, const char *slot);
Values import_slot_list(Importer *im, const char *slot);

/* Operands that must be known before a run, or the node is refused. `what` is as in "the axes".
 * Dims may depend on the inputs' shapes; the others may not. Lists are in row-major order. */
Dims import_known_dims(Importer *im, Value *v, const char *what);
Dim import_known_dim(Importer *im, Value *v, const char *what);
const Tensor *import_known_tensor(Importer *im, Value *v, const char *what);
Ints import_known_ints(Importer *im, Value *v, const char *what);
int64_t import_known_int(Importer *im, Value *v, const char *what);
Floats import_known_floats(Importer *im, Value *v, const char *what);
float import_known_float(Importer *im, Value *v, const char *what);

/* Attributes. NULL if absent. Asking for one counts as reading it. */
const SourceAttr *import_attr(Importer *im, const char *name);
int64_t import_int(Importer *im, const char *name, int64_t fallback);
int64_t import_required_int(Importer *im, const char *name);
/* Also takes an integer. */
float import_float(Importer *im, const char *name, float fallback);
const char *import_string(Importer *im, const char *name, const char *fallback);
/* Empty if absent. */
Ints import_ints(Importer *im, const char *name);
Floats import_floats(Importer *im, const char *name);
/* The index of a string in a NULL-ended list; any other string refuses the node. */
int import_choice(Importer *im, const char *name, const char *const *choices, int fallback);

/* Counts a negative axis from the end, and checks the range. */
int import_axis(Importer *im, int64_t axis, int rank);
/* The same for a list, which comes back ascending and without repeats. */
Ints import_axes(Importer *im, Ints axes, int rank);
Dims import_dims_of(Importer *im, Ints values);

/* Results. One that the node lacks is dropped; one that is needed and never set refuses it. */
void import_result(Importer *im, int index, Value *v);
/* The position of a slot's first result, or -1. */
int import_result_index(const Importer *im, const char *slot);
void import_slot_result(Importer *im, const char *slot, Value *v);
/* Whether anything reads the result. */
bool import_wants(const Importer *im, int index);
/* The branch not taken: whatever reads the result is dead too, up to a row that merges. */
void import_dead_result(Importer *im, int index);
/* What the model says of a result that is one of the graph's outputs, else NULL. */
const SourceTensor *import_declared_output(const Importer *im, int index);
/* Imports a graph without inputs in the node's place; its outputs become the node's results. */
void import_subgraph(Importer *im, const Source *graph);

/* For the `count` attribute of an operator whose result's size depends on the data. */
const char *import_count_name(Importer *im);

#endif
