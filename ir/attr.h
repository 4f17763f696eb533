/* Attributes. An operator keeps them in a plain struct and describes it with a schema, from which
 * the printer, parser, rules, layout pass and code generator work. All zeros is the default. */
#ifndef QCC_IR_ATTR_H
#define QCC_IR_ATTR_H

#include "ir/type.h"

typedef struct {
    int count;
    const int64_t *items;
} Ints;

typedef struct {
    int count;
    const float *items;
} Floats;

typedef struct {
    int count;
    const Dim *items;
} Dims;

#define INTS(...) ((Ints){COUNT(((int64_t[]){__VA_ARGS__})), (const int64_t[]){__VA_ARGS__}})
#define DIMS(...) ((Dims){COUNT(((Dim[]){__VA_ARGS__})), (const Dim[]){__VA_ARGS__}})

typedef enum {
    ATTR_INT,    /* int64_t */
    ATTR_FLOAT,  /* float */
    ATTR_BOOL,   /* bool */
    ATTR_ENUM,   /* any C enum, spelled by `choices` */
    ATTR_STRING, /* const char *, or NULL */
    ATTR_DIM,    /* Dim */
    ATTR_INTS,
    ATTR_FLOATS,
    ATTR_DIMS,
    ATTR_TENSOR, /* Tensor, whose data is shared and never changed */
} AttrKind;

/* How an attribute follows when the operands' axes are permuted. */
typedef enum {
    ROLE_NONE,
    ROLE_AXES,     /* an axis, or an ascending list of them; never negative */
    ROLE_PER_AXIS, /* a list with one entry for each axis */
} AttrRole;

/* A schema is an array of these that ends with {0}. */
typedef struct {
    const char *name;
    size_t offset;
    AttrKind kind;
    AttrRole role;
    const char *const *choices; /* ends with NULL */
} AttrDesc;

/* As in ATTR(PoolAttrs, strides, ATTR_INTS) or ATTR(PadAttrs, mode, ATTR_ENUM, .choices = m). */
#define ATTR(Struct, field, ...)                                                                   \
    { .name = #field, .offset = offsetof(Struct, field), .kind = __VA_ARGS__ }

/* The field that `desc` describes. As with strchr, constness is the caller's to keep. */
static inline void *attr_field(const AttrDesc *desc, const void *attrs) {
    return (char *)attrs + desc->offset;
}

/* The dimensions in an attribute; none unless it is an ATTR_DIM or ATTR_DIMS. */
static inline Dims attr_dims(const AttrDesc *desc, const void *attrs) {
    const void *field = attr_field(desc, attrs);
    return desc->kind == ATTR_DIMS ? *(const Dims *)field : (Dims){desc->kind == ATTR_DIM, field};
}

/* Accepts a NULL schema, and returns NULL if there is no such attribute. */
const AttrDesc *attr_find(const AttrDesc *schema, const char *name);
/* The index of `name` in a NULL-ended list, or -1. */
int attr_choice(const char *const *choices, const char *name);
bool attr_equal(const AttrDesc *desc, const void *a, const void *b);
bool attr_is_default(const AttrDesc *desc, const void *attrs);
bool attrs_equal(const AttrDesc *schema, const void *a, const void *b);
/* Copies lists and strings too, but not tensor data. NULL `attrs` gives the defaults.
 * With `bindings`, dimensions are substituted on the way. */
void *attrs_copy(Arena *arena, const AttrDesc *schema, size_t size, const void *attrs,
                 const DimBindings *bindings);

#endif
