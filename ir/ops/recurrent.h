/* One recurrent layer, time-major, with D directions, H hidden units and G gates.
 *
 * The input's share of the gates is an ordinary linear layer before it, biases included:
 *   gates   f32[time, batch, D * G * H]
 *   weight  [D * G * H, H], which multiplies the hidden state; may be i8
 *   hidden  f32[D, batch, H], the first state; 0 if omitted
 *   lengths i32[batch]; past its length a sequence gives 0 and keeps its state
 * Both give y[time, batch, D * H] and the last hidden state. */
#ifndef QCC_IR_OPS_RECURRENT_H
#define QCC_IR_OPS_RECURRENT_H

#include "ir/attr.h"

/* lstm(gates, weight, hidden?, lengths?, peepholes?, cell?) also gives the last cell state. Its
 * gates are input, forget, candidate, output; peepholes are f32[D, 3 * H]: input, forget, output.
 *
 * gru(gates, weight, hidden?, lengths?, bias?) has the gates update, reset, candidate; the bias,
 * f32[D, H], joins the hidden state's share of the candidate. */
enum {
    RECURRENT_GATES,
    RECURRENT_WEIGHT,
    RECURRENT_HIDDEN,
    RECURRENT_LENGTHS,
    RECURRENT_EXTRA,
    RECURRENT_CELL
};

typedef enum { DIRECTION_FORWARD, DIRECTION_REVERSE, DIRECTION_BOTH } Direction;

typedef struct {
    Direction direction;
    bool reset_first; /* gru: the reset gate acts on the state before the product, not after it */
} RecurrentAttrs;

#endif
