/* How much a file may hold or ask for. docs/limits.md states these, with the local ones. */
#ifndef QCC_IR_LIMITS_H
#define QCC_IR_LIMITS_H

#include <stdint.h>

enum {
    MAX_FILE_BYTES = INT32_MAX - 16, /* of a graph or a text, as protobuf and flex have it */
    MAX_NODES = 1 << 19,             /* and entries in any other list of a graph's file */
    MAX_PORTS = 1 << 14,
    MAX_PARSED = 1 << 20, /* in a line of .qir, or in a file of rules */
    MAX_MESSAGES = 1 << 22,
    MAX_FIELDS = 1 << 24,
};

/* These grow with the bytes that a model's files hold, so a small file cannot ask for much. */

/* For all constants that are computed or filled in, and again for the rest of a .qir graph. */
static inline int64_t limit_derived_bytes(int64_t stored_bytes) {
    return (64 << 20) + 64 * stored_bytes;
}

/* For all that one step of reading makes of a model. */
static inline int64_t limit_expanded_bytes(int64_t stored_bytes) {
    return (128 << 20) + 256 * stored_bytes;
}

#define EXPANDS_TOO_FAR "the model expands to more than 128 MB plus 256 times its size"

#endif
