/* A compiled model as static data: what a bundle's C file defines and the runtime interprets.
 * Applications need only runtime.h. */
#ifndef QCC_PROGRAM_H
#define QCC_PROGRAM_H

#include "qcc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Rises whenever a struct here changes. Zero must stay a good value for each new field, so that
 * earlier bundles only need compiling again. */
#define QCC_PROGRAM_VERSION 1

/* A number that is not negative, or QCC_EXPR(row) for a row of the program's expressions. */
typedef int64_t QccDim;
#define QCC_EXPR(row) (-1 - (row))

typedef enum {
    QCC_EXPR_SYMBOL, /* an extent of an input; `a` is a typical value */
    QCC_EXPR_COUNT,  /* what a step finds: 0 to a */
    QCC_EXPR_NUMBER, /* the plain number `a`, which may be negative */
    QCC_EXPR_ADD,
    QCC_EXPR_MUL,
    QCC_EXPR_DIV, /* rounds down */
    QCC_EXPR_MIN,
    QCC_EXPR_MAX,
} QccExprKind;

/* Refers only to earlier rows. */
typedef struct {
    QccExprKind kind;
    QccDim a, b;
    const char *name; /* of a symbol or a count */
} QccExpr;

typedef enum { QCC_CHECK_EQUAL, QCC_CHECK_AT_LEAST, QCC_CHECK_EQUAL_OR_ONE } QccCheckKind;

/* a == b, a >= b, or (a == b or a == 1) */
typedef struct {
    QccCheckKind kind;
    QccDim a, b;
    const char *what;
} QccCheck;

/* At `offset` in the weights: `count` floats, then as many zero points of one byte. */
typedef struct {
    int count;
    uint64_t offset;
} QccScales;

typedef enum { QCC_TENSOR_RESULT, QCC_TENSOR_INPUT, QCC_TENSOR_CONSTANT } QccTensorKind;

typedef struct {
    QccTensorKind kind;
    QccType type;
    int rank;
    QccDim shape[QCC_MAX_RANK];
    const QccScales *scales; /* one of the program's, or NULL */
    uint64_t offset;         /* of a constant, in the weights */
    /* The last step that reads it: step_count for an output, and -1 if nothing does. */
    int last_use;
} QccTensorDesc;

typedef struct {
    const char *name;
    int tensor;
} QccPortDesc;

/* One of the four pointers is set. A single number is a list of one. */
typedef struct {
    const char *name;
    int count;
    const int64_t *ints;
    const QccDim *dims;
    const float *floats;
    const char *choice;
} QccParam;

enum { QCC_OMITTED = -1 };

/* One kernel call. */
typedef struct {
    const struct QccKernel *kernel;
    const char *name; /* the model's nodes that it computes */
    int in_count, out_count, param_count, check_count;
    const int *in, *out; /* indices of tensors, or QCC_OMITTED */
    const QccParam *params;
    const QccCheck *checks;
    QccDim count; /* the QCC_EXPR_COUNT that it finds, or 0 */
} QccStep;

struct QccProgram {
    int version; /* QCC_PROGRAM_VERSION, and always the first field */
    int expr_count, scales_count, tensor_count, input_count, output_count, step_count;
    const QccExpr *exprs;
    const QccScales *scales;
    const QccTensorDesc *tensors;
    const QccPortDesc *inputs, *outputs;
    const QccStep *steps;
    /* The weights file repeats these two, which ties it to this program. */
    uint64_t weights_size, weights_checksum;
    const struct QccBackend *backend; /* the device that its kernels are for; NULL for the CPU */
};

/* Shorthands for the lists of a step and of a parameter. */
#define QCC_LIST(count, field, T, ...)                                                             \
    .count = (int)(sizeof((T[]){__VA_ARGS__}) / sizeof(T)), .field = (const T[]) {                 \
        __VA_ARGS__                                                                                \
    }
#define QCC_IN(...) QCC_LIST(in_count, in, int, __VA_ARGS__)
#define QCC_OUT(...) QCC_LIST(out_count, out, int, __VA_ARGS__)
#define QCC_PARAMS(...) QCC_LIST(param_count, params, QccParam, __VA_ARGS__)
#define QCC_CHECKS(...) QCC_LIST(check_count, checks, QccCheck, __VA_ARGS__)
#define QCC_INTS(key, ...)                                                                         \
    { .name = (key), QCC_LIST(count, ints, int64_t, __VA_ARGS__) }
#define QCC_DIMS(key, ...)                                                                         \
    { .name = (key), QCC_LIST(count, dims, QccDim, __VA_ARGS__) }
#define QCC_FLOATS(key, ...)                                                                       \
    { .name = (key), QCC_LIST(count, floats, float, __VA_ARGS__) }
#define QCC_CHOICE(key, spelling)                                                                  \
    { .name = (key), .choice = (spelling) }

#ifdef __cplusplus
}
#endif

#endif
