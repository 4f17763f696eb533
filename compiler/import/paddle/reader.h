/* What the readers of Paddle's two kinds of graph file share. Both give nodes in an order in which
 * they run, with the slots and attributes of the older kind, so that one set of rows serves. */
#ifndef QCC_COMPILER_IMPORT_PADDLE_READER_H
#define QCC_COMPILER_IMPORT_PADDLE_READER_H

#include "compiler/import/source.h"
#include "compiler/import/stored.h"

/* Marks a node whose result is declared as [1]: before Paddle 2.5 that stood for a scalar. */
#define PADDLE_DECLARED_VECTOR "declared as a vector"
/* Marks a squeeze whose result goes to outputs alone, so that nothing relies on its rank. */
#define PADDLE_ANY_RANK "of any rank"
/* The start of a PIR operator's name. */
#define PADDLE_PIR_PREFIX "pd_op."

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *path; /* of the graph */
    Source *source;
    Model *model;
    Strings parameters; /* each has an entry in source->tensors */
} PaddleReader;

/* program.c and pir.c */
bool paddle_read_program(PaddleReader *r);
bool paddle_read_pir(PaddleReader *r);
/* weights.c: gives the parameters their values. */
bool paddle_read_weights(PaddleReader *r);

/* types.c. Element types go by their numbers in the older files. */
bool paddle_stored_type(int64_t number, StoredType *type);
/* From "float32" or "f32"; -1 if there is no such type. */
int paddle_type_number(const char *name);
SourceTensor paddle_declare(const char *name, int64_t type_number, Ints dims);

/* attributes.c */
typedef struct {
    bool is_whole;
    int64_t whole;
    double real;
} PaddleNumber;
typedef LIST(PaddleNumber) PaddleNumbers;

PaddleNumber paddle_whole(int64_t value);
PaddleNumber paddle_real(double value);
/* Integers if all the numbers are whole, so that a double keeps its digits; else floats. */
void paddle_set_numbers(Arena *arena, SourceAttr *attr, PaddleNumbers numbers);
/* Leaves out an attribute that cannot change the result. */
void paddle_add_attr(Arena *arena, SourceNode *node, SourceAttr attr);

/* spellings.c: a PIR operator in the older terms. The lists are of words. */
typedef struct {
    const char *pir;
    const char *op;      /* NULL if it is the same */
    const char *inputs;  /* the slot or attribute that each operand is; NULL means "X Y" */
    const char *renames; /* pairs of attribute names: PIR's, and the older */
    const char *outputs; /* NULL means "Out" */
} PirSpelling;

/* Takes a name with or without the mark of working in place. NULL if it is unknown. */
const PirSpelling *paddle_pir_spelling(const char *name);
/* Word `index` of a list, or NULL. */
const char *paddle_word(Arena *arena, const char *words, int index);

#endif
