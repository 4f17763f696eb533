/* The expressions of rewrite rules: guards, attribute values and computed constants. */
#ifndef QCC_PASSES_RULES_FORMULA_H
#define QCC_PASSES_RULES_FORMULA_H

#include "grammar/syntax.h"
#include "ir/graph.h"

/* Bits, so that a set of them says what a function accepts. */
typedef enum {
    DATUM_NO_ANSWER = 0, /* spreads through every function, and the rule does not apply */
    DATUM_VALUE = 1 << 0,
    DATUM_BOOL = 1 << 1,
    DATUM_DIM = 1 << 2, /* any integer */
    DATUM_REAL = 1 << 3,
    DATUM_TEXT = 1 << 4, /* a string or a choice */
    DATUM_LIST = 1 << 5,
    DATUM_TENSOR = 1 << 6,
    DATUM_NUMBER = DATUM_DIM | DATUM_REAL,
    DATUM_ANY = (1 << 7) - 1,
} DatumKind;

typedef struct Datum {
    DatumKind kind;
    union {
        Value *value; /* NULL for an omitted operand */
        bool truth;
        Dim dim;
        double real;
        const char *text;
        struct {
            int count;
            const struct Datum *items;
        } list;
        const Tensor *tensor;
    };
} Datum;

typedef struct {
    const char *name;
    DatumKind result, parameters[2]; /* 0 where there is no such parameter */
    Datum (*apply)(Arena *arena, const Datum *in);
    bool takes_omitted;
} RuleFunction;

/* NULL if there is none with that many parameters; a negative count matches any. */
const RuleFunction *rule_function_find(const char *name, int parameter_count);

typedef enum { FORMULA_CONSTANT, FORMULA_VARIABLE, FORMULA_LIST, FORMULA_CALL } FormulaKind;

typedef struct Formula {
    FormulaKind kind;
    DatumKind gives; /* all that it may give */
    Datum constant;
    int variable;
    const RuleFunction *function;
    int count;
    const struct Formula *items;
} Formula;

Datum formula_evaluate(Arena *arena, const Formula *f, const Datum *variables);

static inline Datum datum_bool(bool truth) {
    return (Datum){DATUM_BOOL, .truth = truth};
}

static inline Datum datum_dim(Dim dim) {
    return (Datum){dim_is_valid(dim) ? DATUM_DIM : DATUM_NO_ANSWER, .dim = dim};
}

static inline Datum datum_real(double real) {
    return (Datum){DATUM_REAL, .real = real};
}

static inline bool datum_is_true(Datum d) {
    return d.kind == DATUM_BOOL && d.truth;
}

/* False unless it is a number without symbols. */
bool datum_to_real(Datum d, double *out);
bool datum_to_int(Datum d, int64_t *out);
/* A bool, or no answer if symbols decide. */
Datum datum_equal(Arena *arena, Datum a, Datum b);
Datum datum_of_element(const Tensor *t, int64_t i);
Datum datum_of_dims(Arena *arena, Dims dims);
Datum datum_of_attr(Arena *arena, const AttrDesc *desc, const void *attrs);
/* What datum_of_attr gives for an attribute, and what datum_to_attr takes. */
DatumKind attr_gives(const AttrDesc *desc);
DatumKind attr_takes(const AttrDesc *desc);
/* False if the attribute cannot hold it. */
bool datum_to_attr(Arena *arena, Datum d, const AttrDesc *desc, void *attrs);

#endif
