/* Where TensorFlow's eight-bit operators take their operands. Each is named "Quantized" and a float
 * operator, whose operands it has, with two more for the range of each that is quantized. */
#ifndef QCC_COMPILER_IMPORT_TENSORFLOW_OPERANDS_H
#define QCC_COMPILER_IMPORT_TENSORFLOW_OPERANDS_H

typedef enum {
    RANGES_LAST,   /* a, b, a.low, a.high, b.low, b.high */
    RANGES_BESIDE, /* a, a.low, a.high, b, b.low, b.high */
    RANGES_SORTED, /* a, b, a.low, b.low, a.high, b.high */
} RangeOrder;

typedef struct {
    int count;            /* of the float operator */
    int first, quantized; /* a run of those */
    RangeOrder order;
} TfOperands;

/* Positions among the eight-bit operator's operands. `low` and `high` are 0 if it has no range. */
typedef struct {
    int value, low, high;
} TfPlace;

/* `op` is the float operator. Only Concat needs `joined`, its number of values. The count is 0 for
 * an operator that has no eight-bit form. */
TfOperands tf_operands(const char *op, int joined);
/* How many the eight-bit operator takes. */
int tf_operands_with_ranges(TfOperands operands);
TfPlace tf_place(TfOperands operands, int index);

#endif
