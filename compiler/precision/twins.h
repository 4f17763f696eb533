/* A float graph in which any set of roundings can be switched on.
 *
 * Each site's node is there twice: in 8 bits, and right after that in float. Only the float one is
 * read, but its result can be overwritten with its twin's. A run with sites switched on computes
 * only what they change, and takes the rest from the last plain run. */
#ifndef QCC_COMPILER_PRECISION_TWINS_H
#define QCC_COMPILER_PRECISION_TWINS_H

#include "compiler/padding.h"
#include "compiler/precision/effects.h"
#include "compiler/precision/tally.h"

typedef struct Twins Twins;

/* Its outputs are `probes`. A group is a run of `group_size` sites, switched on together. NULL on
 * failure. */
Twins *twins_create(Arena *arena, const Graph *planned, const Effects *effects, int group_size,
                    const Values *probes, const QuantizeOptions *options);
/* Accepts NULL. */
void twins_free(Twins *twins);

/* With no site on. What later runs need of it is kept in `arena`. */
bool twins_run_plain(Twins *twins, Arena *arena, const Feed *feed, const Padding *padding,
                     Tensor *out);
/* On the same feed. An output that the group cannot change has no data. */
bool twins_run_group(Twins *twins, Arena *arena, int group, Tensor *out);
/* Of the site's own result, over all plain runs. */
double twins_local_noise(const Twins *twins, int site);

/* Whether the use computes with a stored value, as opposed to multiplying it in INT8 or passing its
 * bytes on. */
bool use_computes_with_stored(const Use *use, const bool *stored);

#endif
