/* Dimensions: integers that may depend on symbols such as the batch size.
 *
 * A dimension is kept as a polynomial over atoms in one canonical form, so expressions that are
 * equal by algebra compare equal and print alike. Operations never fail: overflow, division by
 * zero or an absurdly long expression gives an invalid dimension, which spreads. */
#ifndef QCC_IR_DIM_H
#define QCC_IR_DIM_H

#include "ir/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct DimPoly DimPoly;

/* value + the terms of poly. A constant has no poly. */
typedef struct {
    int64_t value;
    const DimPoly *poly;
} Dim;

typedef enum {
    DIM_SYMBOL, /* an input's extent: 1 to DIM_LIMIT */
    DIM_COUNT,  /* a size that only a run can tell: 0 to a */
    DIM_DIV,    /* floor(a / b) */
    DIM_MIN,
    DIM_MAX,
} DimAtomKind;

typedef struct {
    DimAtomKind kind;
    const char *name; /* of a symbol or a count */
    const char *text; /* canonical, so it is also the atom's identity */
    Dim a, b;
    int64_t low, high;
} DimAtom;

enum { DIM_MAX_FACTORS = 8 };
#define DIM_LIMIT INT32_MAX

typedef struct {
    int64_t coefficient;
    int factor_count;
    const DimAtom *factors[DIM_MAX_FACTORS];
} DimTerm;

struct DimPoly {
    int term_count; /* 0 marks the invalid dimension */
    const DimTerm *terms;
};

static inline Dim dim_of(int64_t value) {
    return (Dim){value, NULL};
}

static inline bool dim_is_constant(Dim d) {
    return !d.poly;
}

static inline bool dim_is(Dim d, int64_t value) {
    return !d.poly && d.value == value;
}

/* Characters outside A-Za-z0-9_ become '_', and a name cannot start with a digit. */
Dim dim_symbol(Arena *arena, const char *name);
Dim dim_count(Arena *arena, const char *name, Dim bound);
/* The atom that `d` consists of, or NULL. */
const DimAtom *dim_as_atom(Dim d);
bool dim_is_valid(Dim d);

Dim dim_add(Arena *arena, Dim a, Dim b);
Dim dim_sub(Arena *arena, Dim a, Dim b);
Dim dim_mul(Arena *arena, Dim a, Dim b);
/* Rounds down. */
Dim dim_div(Arena *arena, Dim a, Dim b);
/* For b > 0. */
Dim dim_ceil_div(Arena *arena, Dim a, Dim b);
/* Has the sign of b. */
Dim dim_mod(Arena *arena, Dim a, Dim b);
Dim dim_min(Arena *arena, Dim a, Dim b);
Dim dim_max(Arena *arena, Dim a, Dim b);

/* True if they are known to be equal. */
bool dim_equal(Dim a, Dim b);
/* Bounds that hold for all values of the symbols; not always the tightest. */
int64_t dim_low(Dim d);
int64_t dim_high(Dim d);

/* As in "4*batch*div(w + 1, 2) - 3", with min(a, b), max(a, b) and count(name, bound). */
const char *dim_text(Arena *arena, Dim d);

typedef struct {
    const char *name;
    Dim value;
} DimBinding;
typedef LIST(DimBinding) DimBindings;

/* Replaces the symbols and counts that are bound, and simplifies. */
Dim dim_substitute(Arena *arena, Dim d, const DimBindings *bindings);
/* The first count in `d`, innermost first, or NULL. */
const DimAtom *dim_find_count(Dim d);

#endif
