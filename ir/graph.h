/* The SSA graph. Nodes are kept in an order in which they can run, each value's type is inferred
 * when its node is made, and use lists are always live: only the functions here touch edges. */
#ifndef QCC_IR_GRAPH_H
#define QCC_IR_GRAPH_H

#include "ir/op.h"

typedef struct Graph Graph;
typedef struct Value Value;
typedef struct Journal Journal; /* these two are of ir/journal.h */
typedef struct Remark Remark;

typedef struct Use {
    Node *node;
    int operand;
    struct Use *previous, *next;
} Use;

/* The extremes that calibration saw: for each index of the last axis, or one pair for all. */
typedef struct {
    int count;
    const float *min, *max;
} Range;

struct Value {
    Node *def;
    int index; /* among the results of def */
    int id;    /* unique in the graph and below value_ids, for side tables */
    Type type;
    const char *name; /* the model's name for exactly this tensor, or NULL */
    Use *uses;

    const Range *range;  /* from calibrate */
    const Quant *chosen; /* from choose-scales: how it is to be stored in 8 bits */

    /* Caches of ir/eval.h. */
    const Tensor *known_tensor;
    const Dim *known_dims;
    bool known_to_vary;
};

/* A condition on the symbols that a node relies on. */
typedef enum { CHECK_EQUAL, CHECK_AT_LEAST, CHECK_EQUAL_OR_ONE } CheckKind;
typedef struct {
    CheckKind kind;
    Dim a, b; /* a == b, a >= b, or (a == b or a == 1) */
    const char *what;
} Check;

struct Node {
    Graph *graph;
    Node *previous, *next; /* an erased node keeps them, so a walk can step off it */
    int id;                /* unique in the graph and below node_ids */
    bool erased;

    Opcode op;
    const OpDesc *desc;
    void *attrs;
    int in_count; /* at least desc->inputs */
    int out_count;
    Value **in; /* NULL for an omitted operand */
    Value **out;
    Use *in_uses;
    const Quant *quant; /* if set, result 0 is quantized with it */
    LIST(Check) checks;

    Strings sources;          /* names of the model's nodes that it came from */
    const char *float_reason; /* why the quantizer leaves it in float, or NULL */
    const char *float_result; /* why it does not store result 0 in 8 bits, or NULL */
    Remark *remarks;
};

typedef LIST(Node *) Nodes;
typedef LIST(Value *) Values;

/* Whose kernels a graph is to be quantized for. */
typedef enum {
    SCHEME_OWN,
    SCHEME_PORTABLE,  /* those of ONNX runtimes, which take one scale for each activation */
    SCHEME_SYMMETRIC, /* TensorRT's, which also want every zero point in the middle */
} Scheme;

struct Graph {
    Arena *arena;
    Diag *diag;
    Node *first, *last;
    Nodes inputs, outputs; /* the input and output nodes, in order */
    int node_ids, value_ids;
    Scheme scheme;
    Journal *journal;      /* may be NULL */
    int64_t stored_bytes;  /* in the model's files */
    int64_t derived_bytes; /* what graph_afford has granted */

    /* Building. */
    Node *cursor;    /* new nodes go before it; NULL means the end */
    Strings sources; /* given to new nodes */
    bool failed;     /* once a node is refused, graph_add refuses all others without a word */
};

/* The body may add nodes anywhere and erase any, the current one included. */
#define FOR_EACH_NODE(n, g) for (Node *n = (g)->first; n; n = node_next(n))
#define FOR_EACH_NODE_REVERSED(n, g) for (Node *n = (g)->last; n; n = node_previous(n))
/* The body must not change the value's uses. */
#define FOR_EACH_USE(use, v) for (const Use *use = (v)->uses; use; use = use->next)

Node *node_next(const Node *n);
Node *node_previous(const Node *n);

/* Lives in `arena`. */
Graph *graph_create(Arena *arena, Diag *diag);
/* Keeps ids, so side tables serve both. Shares constants, ranges, scales and symbolic dimensions
 * with `g`, whose arena must outlive it. */
Graph *graph_copy(Arena *arena, const Graph *g);
/* New nodes go before `n` and take its sources. NULL: at the end, without sources. */
void graph_build_before(Graph *g, Node *n);
/* New nodes go right after `n`, in the order they are made, and take its sources. */
void graph_build_after(Graph *g, Node *n);
/* Copies `attrs` (NULL for the defaults) and infers the results. Trailing optional operands may be
 * left off. NULL means the graph has failed, and its diag says why. */
Node *graph_add(Graph *g, Opcode op, const void *attrs, int in_count, Value *const *in);
/* Marks the graph as failed and reports against the sources being built. Returns NULL. */
void *graph_fail(Graph *g, const char *format, ...) DIAG_FORMAT(2);
/* Grants room for a constant that is to be computed, if the model's size justifies it. Without it,
 * the work is to be left to the run. */
bool graph_afford(Graph *g, int64_t bytes);
/* Erases the nodes that no output depends on, but no input. Returns how many. */
int graph_sweep(Graph *g);
/* Substitutes symbols in all attributes and infers all types again. */
bool graph_bind(Graph *g, const DimBindings *bindings);

/* Infers the results again, after a change to operands, attributes or `quant`. */
bool node_infer(Node *n);
void node_set_input(Node *n, int operand, Value *v);
/* Its results must be unused. */
void node_erase(Node *n);
/* Erases `n` if its results are unused, and then its operands' nodes likewise. Spares inputs and
 * outputs. */
void node_erase_if_dead(Node *n);
/* Adds the sources of `from` that `n` lacks. */
void node_add_sources(Node *n, const Node *from);
/* For messages, as in "conv 'layer1/conv'". */
const char *node_label(const Node *n);
/* Reports against the node and returns false. */
bool node_error(const Node *n, Diag *diag, const char *format, ...) DIAG_FORMAT(3);

int value_use_count(const Value *v);
/* The node that reads `v`, if `v` has exactly one use. */
Node *value_only_user(const Value *v);
/* Redirects all uses but those in the node of `with`, which takes the name if it has none. */
void value_replace_uses(Value *v, Value *with);
/* The data of a const node's result, or NULL. Accepts NULL. */
const Tensor *value_constant(const Value *v);

/* The name of an input or output node. */
const char *port_name(const Node *n);

/* Whether a QUANT_KEEPS_SCALE node that copies bytes takes an operand with `from` to `to`. */
bool node_keeps_scales(Arena *arena, const Node *n, const Quant *from, const Quant *to);
/* Checks order, use lists, attributes and types. `stage` names the culprit in the message. */
bool graph_verify(Graph *g, const char *stage);

#endif
