/* A look over a binary protobuf message that allocates nothing. protobuf-c spends some fifty bytes
 * of memory on each byte of a hostile message, and has no limits of its own. */
#ifndef QCC_COMPILER_IMPORT_WIRE_SCAN_H
#define QCC_COMPILER_IMPORT_WIRE_SCAN_H

#include "ir/file.h"

#include <protobuf-c/protobuf-c.h>

/* NULL if the message may be unpacked; else what is wrong, as in "is truncated: ...". */
const char *wire_scan(Arena *arena, const ProtobufCMessageDescriptor *schema, Bytes bytes);

/* Steps over the tag and the length of field `number`, which holds text or a message. Returns that
 * length, or -1 if the bytes do not start so. */
int64_t wire_take_length(Bytes *rest, unsigned number);

#define WIRE_DAMAGED "is damaged: it does not parse"

#endif
