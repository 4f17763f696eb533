/* Numbers, bytes and text as a statistics file spells them. A number takes 7 bits of each byte,
 * lowest first, and the eighth says that more follow. */
#ifndef QCC_COMPILER_STATISTICS_WIRE_H
#define QCC_COMPILER_STATISTICS_WIRE_H

#include "ir/file.h"

typedef struct {
    Arena *arena;
    uint8_t *data;
    size_t size, capacity;
} WireWriter;

void wire_put_bytes(WireWriter *w, const void *data, size_t size);
void wire_put_number(WireWriter *w, int64_t number);
void wire_put_text(WireWriter *w, const char *text);

/* Once it has failed it gives only zeros and empty texts, so callers may look at the end. */
typedef struct {
    Arena *arena;
    Bytes rest;
    bool failed;
} WireReader;

/* Fails unless `condition` holds. Returns whether all is well so far. */
bool wire_require(WireReader *r, bool condition);
void wire_get_bytes(WireReader *r, void *data, size_t size);
/* Fails above `most`. */
int64_t wire_get_number(WireReader *r, int64_t most);
/* The length of a list, which fails if the bytes that are left cannot hold it. */
int wire_get_count(WireReader *r, size_t least_bytes_each);
const char *wire_get_text(WireReader *r);
/* Whether all was well, and all has been read. */
bool wire_finish(WireReader *r);

#endif
