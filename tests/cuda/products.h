/* A case for each way in which the GPU computes a product, chosen by the case's shape. */
#ifndef QCC_TESTS_CUDA_PRODUCTS_H
#define QCC_TESTS_CUDA_PRODUCTS_H

#include "tests/support/test.h"

typedef struct {
    Opcode op;
    const char *algorithm; /* what the GPU must choose */
    /* The most of each; a seeded draw takes up to an eighth off. */
    int64_t pixels, inputs, outputs;
    int64_t kernel, groups;
    int multiprocessors; /* that the GPU is made to claim */
    const char *provider;
} ProductCase;

extern const ProductCase product_cases[];
extern const int product_case_count;

/* Asserts that the GPU gives the CPU's bytes. Sizes are multiples of `grain`, where they may be. */
void check_product(Fixture *t, const ProductCase *c, int grain);

#endif
