/* What statistics were gathered from. Only those of one origin may be merged or used together. */
#ifndef QCC_COMPILER_STATISTICS_ORIGIN_H
#define QCC_COMPILER_STATISTICS_ORIGIN_H

#include "compiler/data/preprocess.h"
#include "compiler/statistics/wire.h"
#include "ir/type.h"

typedef struct {
    const char *qcc, *model; /* the version and the file's name, only for messages */
    uint64_t model_digest, data_digest;
    Preprocess preprocess;
    int64_t max_samples, batch; /* as in DataOptions */
    int64_t samples, feeds;
    bool is_random;
} StatisticsOrigin;

void origin_put(WireWriter *w, const StatisticsOrigin *origin);
StatisticsOrigin origin_get(WireReader *r);

/* Digests find accidents, not forgeries. */
uint64_t digest_bytes(uint64_t digest, const void *data, size_t size);
uint64_t digest_text(uint64_t digest, const char *text);
uint64_t digest_tensor(uint64_t digest, const Tensor *t);

/* Each refuses `stored`, which is of the file at `path`, if `other` differs in that respect.
 * `other_name` is what the message calls it. */
typedef struct {
    const char *path;
    const StatisticsOrigin *stored;
    const char *other_name;
    const StatisticsOrigin *other;
    Diag *diag;
} OriginPair;

bool origin_check_model(OriginPair pair);
bool origin_check_preprocess(OriginPair pair);
bool origin_check_data(OriginPair pair);

#endif
