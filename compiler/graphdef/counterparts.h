/* The float operators that TensorFlow also has in eight bits, as "Quantized" and their name. */
#ifndef QCC_COMPILER_GRAPHDEF_COUNTERPARTS_H
#define QCC_COMPILER_GRAPHDEF_COUNTERPARTS_H

#include "compiler/graphdef/graphdef.h"

typedef struct {
    const char *op;
    const char *suffix;      /* of the new node's name */
    const char *narrow[3];   /* the attributes that are quint8; these lists end with NULL */
    const char *wide;        /* the attribute that makes the result qint32, or NULL */
    const char *copied[4];   /* attributes that it must have */
    const char *switches[3]; /* copied too, but false if absent */
    /* Optional: whether the eight-bit kernel computes the same as this node. */
    bool (*fits)(const GraphDef *g, const NodeDef *node);
} Counterpart;

/* NULL if the node's operator has none. */
const Counterpart *counterpart_of(const NodeDef *node);

#endif
