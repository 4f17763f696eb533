/* Builds a small graph on random data, and holds its kernels to the reference evaluator. */
#ifndef QCC_TESTS_SUPPORT_TRIAL_H
#define QCC_TESTS_SUPPORT_TRIAL_H

#include "tests/support/kernel_check.h"

typedef struct {
    Fixture *t;
    Graph *g;
    LIST(Tensor) inputs;
} Trial;

typedef struct {
    int rank;
    int64_t extents[MAX_RANK];
} Shape;

/* Resets the fixture. */
Trial trial_begin(Fixture *t);
/* Outputs all results of the node that made `v`, dequantized, and compares. */
void trial_check(Trial *r, Value *v);

bool random_chance(Fixture *t, int one_in);
/* Mostly ragged extents up to about `elements` in all; now and then one is 0 if `may_be_empty`. */
Shape random_shape(Fixture *t, int rank, int64_t elements, bool may_be_empty);
/* f32 half of the time. */
Elem random_elem(Fixture *t);

static inline Ints shape_ints(const Shape *shape) {
    return (Ints){shape->rank, shape->extents};
}

Dims trial_dims(Trial *r, const int64_t *values, int count);
Value *trial_tensor(Trial *r, Tensor tensor);
Value *trial_input(Trial *r, Elem elem, Ints shape);
/* An f32 input, left so or quantized with one scale or one for each channel. */
Value *trial_real_input(Trial *r, Ints shape);
/* That for f32, and else a plain input. */
Value *trial_any_input(Trial *r, Elem elem, Ints shape);
/* Makes the node of `v` quantize its result in one of those ways, or leaves it. */
Value *trial_quantize_result(Trial *r, Value *v);
/* Gives `v` the scales of its node's operand, first making those a single one if the node has no
 * map for its channels. */
Value *trial_keep_scales(Trial *r, Value *v);

#endif
