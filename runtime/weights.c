#include "runtime/weights.h"

#include "runtime/error.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LANES = QCC_ALIGNMENT / sizeof(uint64_t) };

/* One-to-one in each argument, so a change to a single word always shows. */
static uint64_t mix(uint64_t state, uint64_t word) {
    uint64_t product = (state ^ word) * 0x9e3779b97f4a7c15U;
    return product ^ product >> 29;
}

QccChecksum qcc_checksum_start(uint64_t seed) {
    QccChecksum sum;
    for (int i = 0; i < LANES; i++)
        sum.lanes[i] = mix(seed, (uint64_t)i + 1);
    return sum;
}

static QccChecksum add_blocks(QccChecksum sum, const char *data, size_t blocks) {
    for (size_t block = 0; block < blocks; block++)
        for (size_t i = 0; i < LANES; i++) {
            uint64_t word;
            memcpy(&word, data + (block * LANES + i) * sizeof word, sizeof word);
            sum.lanes[i] = mix(sum.lanes[i], word);
        }
    return sum;
}

void qcc_checksum_add(QccChecksum *sum, const void *data, size_t size) {
    size_t rest = size % QCC_ALIGNMENT;
    *sum = add_blocks(*sum, data, size / QCC_ALIGNMENT);
    if (rest) {
        char last[QCC_ALIGNMENT] = {0};
        memcpy(last, (const char *)data + size - rest, rest);
        *sum = add_blocks(*sum, last, 1);
    }
}

uint64_t qcc_checksum_value(const QccChecksum *sum) {
    uint64_t value = 0;
    for (int i = 0; i < LANES; i++)
        value = mix(mix(value, sum->lanes[i]), 0);
    return value;
}

static QccStatus map_file(int file, const char *path, QccWeights *weights, QccError *error) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return qcc_fail(error, QCC_BAD_WEIGHTS, "%.300s: is not a regular file", path);
    if (!status.st_size)
        return qcc_fail(error, QCC_BAD_WEIGHTS, "%.300s: is empty", path);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return qcc_fail(error, errno == ENOMEM ? QCC_NO_MEMORY : QCC_BAD_WEIGHTS,
                        "%.300s: cannot map: %s", path, strerror(errno));
    *weights = (QccWeights){.bytes = bytes, .size = (size_t)status.st_size, .mapped = true};
    return QCC_OK;
}

QccStatus qcc_weights_map(const char *path, QccWeights *weights, QccError *error) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return qcc_fail(error, QCC_BAD_WEIGHTS, "%.300s: cannot open: %s", path, strerror(errno));
    QccStatus status = map_file(file, path, weights, error);
    close(file);
    return status;
}

void qcc_weights_unmap(const QccWeights *weights) {
    munmap((void *)weights->bytes, weights->size);
}

void qcc_weights_drop(const QccWeights *weights, uint64_t offset, size_t size) {
    /* A multiple of any page size, and as much as one fault brings in. */
    enum { WINDOW = 64 << 10 };
    if (!weights->mapped || size < WINDOW)
        return;
    size_t begin = offset / WINDOW * WINDOW;
    madvise((void *)(weights->bytes + begin), offset + size - begin, MADV_DONTNEED);
}

static uint64_t data_checksum(const QccWeights *weights, uint64_t seed) {
    enum { SLICE = 2 << 20 };
    QccChecksum sum = qcc_checksum_start(seed);
    for (size_t at = sizeof(QccWeightsHeader); at < weights->size; at += SLICE) {
        size_t size = weights->size - at < SLICE ? weights->size - at : SLICE;
        qcc_checksum_add(&sum, weights->bytes + at, size);
        qcc_weights_drop(weights, at, size);
    }
    return qcc_checksum_value(&sum);
}

QccStatus qcc_weights_check(const QccWeights *weights, const QccProgram *program, const char *name,
                            QccError *error) {
    QccWeightsHeader header = {0};
    if (weights->size >= sizeof header)
        memcpy(&header, weights->bytes, sizeof header);
    if (memcmp(header.magic, QCC_WEIGHTS_MAGIC, sizeof header.magic) != 0)
        return qcc_fail(error, QCC_BAD_WEIGHTS, "%.300s: is not a qcc weights file", name);
    if (header.version != QCC_WEIGHTS_VERSION)
        return qcc_fail(error, QCC_BAD_WEIGHTS,
                        "%.300s: has format version %" PRIu64 ", but this runtime reads version "
                        "%d; use the runtime of the qcc that wrote it",
                        name, header.version, QCC_WEIGHTS_VERSION);
    if (header.checksum != program->weights_checksum || header.size != program->weights_size)
        return qcc_fail(error, QCC_BAD_WEIGHTS,
                        "%.300s: comes from another compile than the bundle's C file; build again "
                        "with the C file and the weights of one compile",
                        name);
    if (weights->size != header.size)
        return qcc_fail(error, QCC_BAD_WEIGHTS,
                        "%.300s: is %s: it has %zu bytes, but should have %" PRIu64, name,
                        weights->size < header.size ? "truncated" : "damaged", weights->size,
                        header.size);
    if (header.zeros[0] || header.zeros[1] || header.zeros[2] ||
        data_checksum(weights, header.seed) != header.checksum)
        return qcc_fail(error, QCC_BAD_WEIGHTS,
                        "%.300s: is damaged: its checksum does not match; copy or compile it again",
                        name);
    return QCC_OK;
}

static int compare_offset(const void *key, const void *piece) {
    uint64_t a = *(const uint64_t *)key, b = ((const QccPiece *)piece)->offset;
    return (a > b) - (a < b);
}

const void *qcc_weights_at(const QccWeights *weights, uint64_t offset) {
    if (weights->bytes)
        return weights->bytes + offset;
    const QccPiece *piece = bsearch(&offset, weights->pieces, (size_t)weights->piece_count,
                                    sizeof(QccPiece), compare_offset);
    return piece->data;
}
