/* The shapes of a graph's inputs: what the model declares, and --input-shape on top. */
#ifndef QCC_COMPILER_IMPORT_INPUT_SHAPES_H
#define QCC_COMPILER_IMPORT_INPUT_SHAPES_H

#include "ir/graph.h"

typedef struct {
    const char *name;
    Type type;
} InputType;

typedef struct {
    LIST(InputType) inputs;
    DimBindings replaced; /* declared symbols, to the numbers or letters given for them */
    DimBindings freed;    /* letters, to the declared numbers that they stand in for */
} InputShapes;

/* Adds an input. Each extent that is neither a number nor a plain symbol gets a symbol. */
void input_shapes_add(Arena *arena, InputShapes *shapes, const char *name, Type declared);
/* Applies each of `given`, as in "x=1x3x32xW". */
bool input_shapes_apply(Arena *arena, InputShapes *shapes, Strings given, Diag *diag);
/* Fails, naming the node, if the graph holds a freed extent to its declared value. */
bool input_shapes_check(const InputShapes *shapes, const Graph *g, Diag *diag);

#endif
