#ifndef QCC_TESTS_SUPPORT_SAMPLE_GRAPH_H
#define QCC_TESTS_SUPPORT_SAMPLE_GRAPH_H

#include "tests/support/test.h"

enum { SAMPLE_OUTPUTS = 3 };

/* Makes t->g a small graph with some of everything that a bundle has to carry: symbols, checks, a
 * count, scales, packed and plain constants, each kind of parameter, and names that are hostile
 * to C. It takes one f32[batch, height, width, 2], and `gain` is the value of one of its constants.
 */
void sample_graph(Fixture *t, float gain);

#endif
