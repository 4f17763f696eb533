/* The weights file: a header, then constants and scales as the graph has them, little-endian. Each
 * starts on a multiple of QCC_ALIGNMENT, and that many zeros end the file. */
#ifndef QCC_RUNTIME_WEIGHTS_H
#define QCC_RUNTIME_WEIGHTS_H

#include "qcc/program.h"
#include "runtime/kernel.h"

#define QCC_WEIGHTS_MAGIC "QCCWGHTS"
enum { QCC_WEIGHTS_VERSION = 1 };

typedef struct {
    char magic[8];
    uint64_t version;
    uint64_t size;     /* of the whole file */
    uint64_t seed;     /* a hash of the program */
    uint64_t checksum; /* of all that follows the header, started from the seed */
    uint64_t zeros[3];
} QccWeightsHeader;

_Static_assert(sizeof(QccWeightsHeader) == QCC_ALIGNMENT, "the data must start aligned");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are little-endian");

/* Finds accidents, not forgeries. */
typedef struct {
    uint64_t lanes[QCC_ALIGNMENT / sizeof(uint64_t)];
} QccChecksum;

QccChecksum qcc_checksum_start(uint64_t seed);
/* Pads the data with zeros to a multiple of QCC_ALIGNMENT, as the file does. */
void qcc_checksum_add(QccChecksum *sum, const void *data, size_t size);
uint64_t qcc_checksum_value(const QccChecksum *sum);

/* What would lie at `offset` in the file. */
typedef struct {
    uint64_t offset;
    size_t size;
    const void *data;
} QccPiece;

/* Where a model loads from: the bytes of a file, or else its pieces in order. */
typedef struct {
    const char *bytes;
    size_t size;
    bool mapped;
    const QccPiece *pieces;
    int piece_count;
} QccWeights;

QccStatus qcc_weights_map(const char *path, QccWeights *weights, QccError *error);
void qcc_weights_unmap(const QccWeights *weights);
/* Verifies the bytes, and that they belong to `program`. `name` starts each message. */
QccStatus qcc_weights_check(const QccWeights *weights, const QccProgram *program, const char *name,
                            QccError *error);
const void *qcc_weights_at(const QccWeights *weights, uint64_t offset);
/* Lets go of the mapped pages around a range; they come back if they are read again. */
void qcc_weights_drop(const QccWeights *weights, uint64_t offset, size_t size);

#endif
