/* Well-known networks in INT8 with random weights, which need no model file and no importer. */
#ifndef QCC_TESTS_CUDA_PROOF_NETWORKS_H
#define QCC_TESTS_CUDA_PROOF_NETWORKS_H

#include "tests/support/test.h"

typedef struct {
    const char *name;
    Value *(*features)(Fixture *t, Value *image);
} Network;

extern const Network networks[];
extern const int network_count;

/* Makes t->g the network as a classifier of any number of square images. */
void network_build(Fixture *t, const Network *network, int64_t side);

#endif
