/* Element-wise operators. Operands broadcast as in NumPy and share one element type.
 *
 * Unary: the activations of qcc/arithmetic.h; elu (alpha), softplus, exp, log, sqrt, erf, floor,
 *   ceil, round (ties to even), sin, cos, tan, asin, acos and atan on f32; abs, neg and sign on
 *   integers too; is_nan, giving bool; not, logical on bool and bitwise on integers.
 * Binary: add, sub, mul, div (integers round toward zero), pow, min, max, mod (sign of the
 *   divisor), rem (sign of the dividend), prelu(x, slope); equal, less and less_equal, giving
 *   bool; and, or and xor, logical on bool and bitwise on integers.
 * select(condition, if_true, if_false) and cast(x). */
#ifndef QCC_IR_OPS_ELEMENTWISE_H
#define QCC_IR_OPS_ELEMENTWISE_H

#include "ir/attr.h"

/* Every unary operator has these; they are a and b in qcc/arithmetic.h. */
typedef struct {
    float alpha, beta;
} UnaryAttrs;

typedef struct {
    Elem to;
} CastAttrs;

#endif
