/* Edits a GraphDef as it is stored. Unlike an import, this keeps control edges, the boundaries of
 * nodes, and every operator and field that qcc does not know. */
#ifndef QCC_COMPILER_GRAPHDEF_GRAPHDEF_H
#define QCC_COMPILER_GRAPHDEF_GRAPHDEF_H

#include "compiler/import/tensorflow/graph.h"

typedef Tf__Node NodeDef;
typedef LIST(NodeDef *) NodeDefs;

typedef struct {
    Arena *arena;
    Diag *diag;
    NodeDefs nodes; /* in the file's order */
    Map by_name;    /* also holds the nodes that were taken out, so no name is used again */
} GraphDef;

/* An input: "node", "node:port" or "^node". */
typedef struct {
    const char *node;
    int port;
    bool control;
} Edge;

Edge edge_parse(Arena *arena, const char *input);
/* The input as part of a node's name. */
const char *edge_as_name(Arena *arena, const char *input);

/* Checks that names are unique, and that inputs exist, with the control inputs last. */
bool graphdef_open(Arena *arena, const Tf__Graph *stored, GraphDef *g, Diag *diag);
/* Writes the nodes of `g`, and all else as it is in `stored`. */
bool graphdef_write(const GraphDef *g, const Tf__Graph *stored, const char *path);

/* NULL if there is no such input, or no node. */
NodeDef *graphdef_producer(const GraphDef *g, const NodeDef *node, int input);
/* Appends the node, which takes over its name. */
void graphdef_append(GraphDef *g, NodeDef *node);
/* Formats a name and, if a node has it, adds a number. */
const char *graphdef_new_name(const GraphDef *g, const char *format, ...) DIAG_FORMAT(2);

#define INPUTS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Appends a new node. `inputs` ends with NULL, or is NULL. */
NodeDef *graphdef_add(GraphDef *g, const char *name, const char *op, const char *const *inputs);
/* The same for an operator whose attribute T is float32. Returns the name. */
const char *graphdef_add_float(GraphDef *g, const char *name, const char *op,
                               const char *const *inputs);

/* "name:port". */
const char *def_port(const GraphDef *g, const NodeDef *node, int port);
/* The three results of an eight-bit operator, as inputs for a new node. */
const char *const *def_codes_and_range(const GraphDef *g, const NodeDef *node);
/* As tf_is. */
bool def_is(const NodeDef *node, const char *ops);
/* How many inputs come before the control inputs. */
int def_operands(const NodeDef *node);
void def_add_input(const GraphDef *g, NodeDef *node, const char *input);
void def_copy_controls(const GraphDef *g, NodeDef *node, const NodeDef *from);

Tf__Type def_type(const NodeDef *node, const char *key, Tf__Type fallback);
/* By the attribute T, if it has one. */
bool def_is_float(const NodeDef *node);
const char *def_text(const GraphDef *g, const NodeDef *node, const char *key, const char *fallback);
/* Empty if absent. */
Ints def_ints(const NodeDef *node, const char *key);

/* Replaces the attribute with an empty value, for the caller to fill. */
Tf__Value *def_set(const GraphDef *g, NodeDef *node, const char *key);
void def_set_type(const GraphDef *g, NodeDef *node, const char *key, Tf__Type type);
void def_set_text(const GraphDef *g, NodeDef *node, const char *key, const char *text);
void def_set_bool(const GraphDef *g, NodeDef *node, const char *key, bool value);
void def_remove_attr(NodeDef *node, const char *key);

#endif
