/* What each rounding in a quantized graph costs in accuracy. */
#ifndef QCC_COMPILER_PRECISION_ERRORS_H
#define QCC_COMPILER_PRECISION_ERRORS_H

#include "ir/graph.h"

typedef struct {
    const Node *node; /* of the float graph */
    int position;     /* in the order of a run */
    /* The rounding is that of the node's stored result, as sums, pools and residuals read it.
     * Otherwise it is that of the node's own operands and weights. */
    bool is_storage;
    bool lifted;      /* it is in float, and the figures say what 8 bits would have done */
    bool apportioned; /* its effect is its part, by local error, of that of a run of neighbours */

    /* SQNRs. */
    double local_db;       /* of its result, if nothing else rounds */
    double accumulated_db; /* of its result in the bundle; NaN if there is no such tensor */
    double effect_db;      /* of the worst output, if nothing else rounds */

    double share; /* of the noise at the outputs before any lifting, from 0 to 1 */
    double cost;  /* the estimated time that lifting it adds, as a part of the whole */
} LayerError;

/* The largest share comes first. */
typedef LIST(LayerError) LayerErrors;

#endif
