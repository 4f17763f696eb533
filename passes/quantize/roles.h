/* What the descriptors say about a node's part in INT8 work. */
#ifndef QCC_PASSES_QUANTIZE_ROLES_H
#define QCC_PASSES_QUANTIZE_ROLES_H

#include "ir/graph.h"

/* Wider last axes, such as flattened maps, are not treated as channels. */
enum { MAX_CHANNELS = 16384 };

/* How many scales a value of this type can have: its last extent, or 1. */
int channel_count(const Type *t);

static inline bool has_operand(unsigned operands, int operand) {
    return operand < 32 && operands >> operand & 1;
}

/* Whether the use is an operand that its node multiplies. */
bool use_is_multiplied(const Use *use);
/* Whether the node's kernel takes u8 as well as f32 there. */
bool use_absorbs(const Use *use);
/* Whether the node's result holds the operand's elements with their scales. */
bool use_keeps_scale(const Use *use);
/* Whether it holds only elements of the operand, whatever becomes of their scales. */
bool use_only_moves(const Use *use);
/* Whether it is a float product that choose-scales has not given a reason to stay so. */
bool node_is_for_int8(const Node *n);
/* The u8 activation that `v` is the dequantized form of, or NULL. Accepts NULL. */
Value *stored_form(const Value *v);
/* The node's `axis` attribute, or -1. */
int node_axis(const Node *n);
/* For a node that copies operand 0: its channel for each of the result's, or NULL. */
const int *node_channel_map(Arena *arena, const Node *n);

/* A product with a constant f32 weight, seen as a matrix [outputs, taps, group_inputs]. */
typedef struct {
    const Tensor *weight;
    int64_t outputs, taps, groups, group_outputs, group_inputs;
    int64_t depth; /* taps * group_inputs */
} LayerMatrix;

/* False if `n` is no such product. */
bool view_as_layer(const Node *n, LayerMatrix *layer);

#endif
