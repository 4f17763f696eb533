/* A GraphDef as a Source, and the changes made to it before its rows run. Result 0 of node n is the
 * tensor "n", and result 1 is "n:1". */
#ifndef QCC_COMPILER_IMPORT_TENSORFLOW_GRAPH_H
#define QCC_COMPILER_IMPORT_TENSORFLOW_GRAPH_H

#include "compiler/import/source.h"
#include "ir/map.h"
#include "tensorflow.pb-c.h"

/* format.c */

/* Reads a file that is known to be binary, or text. NULL after an error. */
Tf__Graph *tf_read_graph(Arena *arena, const char *path, bool binary, Diag *diag);

/* tensor.c */

/* Returns why qcc cannot hold the tensor, or NULL. A short list of values may stand for many:
 * `spare_bytes` bounds, and is reduced by, the memory that this adds. */
const char *tf_read_tensor(Arena *arena, const Tf__Tensor *stored, int64_t *spare_bytes,
                           Tensor *out);
/* Accepts a NULL shape. */
SourceTensor tf_declare(Arena *arena, const char *name, int64_t type, const Tf__Shape *shape);

/* nodes.c */

bool tf_read_nodes(Arena *arena, const Tf__Graph *graph, int64_t stored_bytes, Source *source,
                   Diag *diag);
const char *tf_tensor_name(Arena *arena, const char *name);
/* NULL if the node has no such attribute. */
const Tf__Value *tf_attr(const Tf__Node *def, const char *key);
const char *tf_text(Arena *arena, ProtobufCBinaryData bytes);

/* graph.c */

typedef struct {
    Arena *arena;
    Source *source;
    Map producers; /* by tensor */
} TfGraph;

TfGraph tf_graph_open(Arena *arena, Source *source);
/* `ops` holds names between spaces; one that ends in '*' is a prefix. Accepts a NULL node. */
bool tf_is(const SourceNode *node, const char *ops);
bool tf_op_is(const char *op, const char *ops);
/* Empty if there is no such operand, or no node. */
const char *tf_input(const SourceNode *node, int index);
/* The node that makes an operand, looking through Identity. NULL if there is none, or no node. */
SourceNode *tf_operand(const TfGraph *g, const SourceNode *node, int index);
/* The value of a Const, else NULL. */
const Tensor *tf_constant(const SourceNode *node);
bool tf_is_channels_last(const SourceNode *node);
/* Whether a node is there for what it does, such as saving, and not for what it gives. */
bool tf_is_effect(const SourceNode *node);

typedef LIST(SourceNode *) SourceNodes;
/* From each tensor to the SourceNodes that have it as an operand. */
Map tf_readers(const TfGraph *g);

/* lift.c: turns eight-bit operators into float ones. It adds nodes, and so opens `g` again. */
void tf_lift_quantized(TfGraph *g);

/* idioms.c: drops dropout and joins dilated convolutions, in subgraphs too. */
void tf_rewrite_idioms(const TfGraph *g);

/* outputs.c */
void tf_choose_outputs(const TfGraph *g);

/* inputs.c: types the inputs that have no shape, and drops those that only training needs. */
void tf_settle_inputs(const TfGraph *g, const ImportOptions *options, Diag *diag);

#endif
