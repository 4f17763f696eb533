/* Tests of passes on .qir text, which needs no version line. In such a text an input whose name
 * starts with 'w' stands for a constant: a seeded random one, or in an expected graph any one. */
#ifndef QCC_TESTS_SUPPORT_REWRITES_H
#define QCC_TESTS_SUPPORT_REWRITES_H

#include "passes/pass.h"
#include "tests/support/test.h"

#define FLOAT_PASSES "prune fold-constants layout fold-batch-norm simplify fuse"

Graph *parse_with_weights(Fixture *t, const char *text);
/* Runs the passes, named with spaces between, and verifies after each. `options` may be NULL. */
void run_passes(Fixture *t, Graph *g, const char *names, const PassOptions *options);
/* Evaluates both on the same random inputs, with 6 for each symbol. */
void assert_same_results(Fixture *t, const Graph *expected, const Graph *actual);
/* The operators in order, without inputs, outputs and constants. */
const char *operator_list(Fixture *t, const Graph *g);

/* Each runs the passes on `before`, checks that the results stay, and returns the new graph. */
Graph *check_pair(Fixture *t, const char *names, const char *before, const char *after);
Graph *check_operators(Fixture *t, const char *names, const char *before, const char *operators);

#endif
