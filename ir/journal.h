/* What the passes did with each node of the model, and why. They write it where they decide, and
 * `qcc explain` reads it. On a graph without a journal, such as a copy, nothing is kept. */
#ifndef QCC_IR_JOURNAL_H
#define QCC_IR_JOURNAL_H

#include "ir/graph.h"
#include "ir/map.h"

/* The reason for erasing any node that exists now, until the next call; NULL for none. */
void graph_because(Graph *g, const char *cause);
/* Says of a node that stays "TOPIC: why". It counts if the node outlives the stage, and replaces an
 * earlier remark on the topic. Returns false, for a rewrite that declines to return in turn. */
bool node_remark(const Node *n, const char *topic, const char *why);
/* Makes its remarks count although it is about to be erased. */
void node_keep_remarks(const Node *n);
/* For the rare value that is changed in place: `heir` holds what `v` held until now. */
void journal_hand_over(const Value *v, const Value *heir);

/* A stage that changed a node of the model, or had something to say of it. */
typedef struct {
    const char *stage;
    const char *form; /* the operators that then stand for it; empty if none does */
    Strings remarks;
} Chapter;

/* A tensor of the model, and the value that it was imported as. */
typedef struct {
    const char *name;
    const Value *value; /* NULL if no output needs it */
} ModelTensor;

/* A node or an input of the model. */
typedef struct {
    const char *name;
    const char *op; /* in the model's own words; NULL if it was read from .qir */
    LIST(ModelTensor) tensors;
    LIST(Chapter) chapters;
    Strings form, remarks; /* of the stage in progress */
} History;

/* `to` holds the elements of `from`: as they are, or after the transpose or reshape `move`. */
typedef struct {
    const Value *from, *to;
    const Node *move;
} Link;
typedef LIST(Link) Links;

typedef struct {
    const char *name;
    const Graph *graph; /* a copy, so with the same ids */
} Stage;

struct Journal {
    Map by_source; /* to a History */
    LIST(History *) histories;
    Links links;        /* of values that were replaced, and of nodes that were erased */
    LIST(Stage) stages; /* empty unless the pass runner was asked to keep them */
    const char *cause;
    int first_new_id;
};

/* Makes it on first use. The name is not copied. */
History *journal_history(const Graph *g, const char *source);
/* The node with this name, else the one that gives a tensor of this name, else NULL. Sets `tensor`
 * to that tensor, or to the node's first, or to NULL. */
const History *journal_find(const Journal *journal, const char *name, const ModelTensor **tensor);
/* Gives the graph a journal, unless the importer did. */
void journal_start(Graph *g);
void journal_end_stage(Graph *g, const char *stage);

/* For graph.c. */
void journal_erasing(const Node *n);
void journal_replacing(const Value *v, const Value *with);

#endif
