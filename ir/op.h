/* The operator table. Everything that passes know about an operator is in its descriptor. */
#ifndef QCC_IR_OP_H
#define QCC_IR_OP_H

#include "ir/attr.h"
#include "ir/diag.h"

typedef struct Node Node;

typedef enum {
#define OP(ID, name) OP_##ID,
#include "ir/ops.def"
#undef OP
    OP_COUNT
} Opcode;

/* What shape inference sees. Quantized operands appear as the f32 they stand for. */
typedef struct {
    Node *node;
    Arena *arena;
    Diag *diag;
    const void *attrs;
    int in_count;
    const Type *const *in; /* NULL for an omitted operand; never fewer than desc->inputs */
    Type *out;
} Infer;

/* Reports against the node and returns false. */
bool infer_error(Infer *s, const char *format, ...) DIAG_FORMAT(2);
/* Each fails now if it can never hold; what the symbols decide becomes a check in the bundle.
 * `what` names the quantity, as in "the channel count". */
bool infer_equal(Infer *s, Dim a, Dim b, const char *what);
bool infer_at_least(Infer *s, Dim a, Dim least, const char *what);
/* NumPy's rule: widens the shape of `into` by that of `t`. Where two symbolic extents are not
 * known to be equal, the one from `t` must turn out equal or 1. */
bool infer_broadcast(Infer *s, Type *into, const Type *t);
/* These accept an omitted operand. */
bool infer_elem(Infer *s, int operand, Elem elem);
bool infer_rank(Infer *s, int operand, int rank);
bool infer_axis(Infer *s, int64_t axis, int rank);

/* What reference evaluation sees. Dimensions in `attrs` are constants. Quantized operands appear
 * as f32 unless the class is QUANT_INTEGER or QUANT_WEIGHTS. */
typedef struct {
    const Node *node;
    Arena *arena;
    Diag *diag;
    const void *attrs;
    int in_count;
    const Tensor *const *in; /* as in Infer */
    Tensor *out;             /* zero-filled and never quantized */
    /* An operator with a `count` attribute finds its outputs shaped for the bound. It fills them
     * densely, as if shaped for the true count, and leaves that here. */
    int64_t count;
} Eval;

typedef enum {
    QUANT_FLOAT,   /* reads and writes no quantized tensor */
    QUANT_ABSORBS, /* computes in float, but its kernel takes and gives u8 in place of any f32 */
    QUANT_RESULT,  /* the same for the result alone: its operands lose too much in 8 bits */
    /* Selects or moves the elements of operand 0, so operand and result are either both f32 or
     * both u8, each element keeping its scale. */
    QUANT_KEEPS_SCALE,
    QUANT_INTEGER, /* multiplies in INT8; its result may be u8 or f32 */
    QUANT_WEIGHTS, /* float in and out, with a weight that may be i8 */
} QuantClass;

enum {
    OP_ELEMENTWISE = 1 << 0, /* element i of the result depends on element i of each operand */
    OP_COMMUTATIVE = 1 << 1,
    /* Transposing each operand, and the attributes by their roles, transposes each result. */
    OP_ANY_LAYOUT = 1 << 2,
    /* The result's elements are copies of those of operand 0, or of all if it is variadic. */
    OP_MOVES_DATA = 1 << 3,
    OP_VARIADIC = 1 << 4,   /* takes `inputs` operands or more */
    OP_QUANTIZES = 1 << 5,  /* QUANT_KEEPS_SCALE, but its kernel can also write u8 from f32 */
    OP_THRESHOLDS = 1 << 6, /* its float results jump where an operand crosses a threshold */
    OP_WINDOWED = 1 << 7,   /* has no `macs`, yet each element of the result may read many */
};

typedef struct {
    const char *name; /* also the name of its kernel */
    int inputs;
    int optional_inputs; /* how many of the last may be omitted */
    int outputs;
    unsigned flags;
    const AttrDesc *attrs;
    size_t attrs_size;

    bool (*infer)(Infer *s);
    /* The definition, in plain loops. Fails only on bad data, such as an index out of range. */
    bool (*eval)(Eval *e);
    /* Optional, for element-wise operators: the result for integers that are dimensions. Returns
     * false if no dimension can express it. */
    bool (*eval_dims)(Arena *arena, const Node *n, const Dim *in, Dim *out);
    /* Optional: the multiply-adds of one run. */
    Dim (*macs)(Arena *arena, const Node *n);

    QuantClass quant;
    struct {
        unsigned activations; /* QUANT_INTEGER: a bit for each operand that must be u8 */
        unsigned per_channel; /* those of them that may have a scale per channel */
        unsigned weight;      /* the bit of the operand that becomes i8, if there is one */
        unsigned absorbed;    /* operands that may be u8 or f32, such as a residual */
    } operands;
    /* QUANT_KEEPS_SCALE: fills `source` with the operand's channel (index on the last axis) that
     * each channel of the result comes from. False, or no function, if there is no such map. */
    bool (*channel_map)(const Node *n, int *source);
} OpDesc;

#define OP_ATTRS(Struct, schema) .attrs = (schema), .attrs_size = sizeof(Struct)

const OpDesc *op_desc(Opcode op);
/* OP_COUNT if there is none. */
Opcode op_find(const char *name);
/* A channel_map for operators that leave the last axis alone. */
bool op_same_channels(const Node *n, int *source);

#endif
