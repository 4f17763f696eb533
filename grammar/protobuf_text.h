/* The text format of protocol buffers, for any message that protobuf-c describes. */
#ifndef QCC_GRAMMAR_PROTOBUF_TEXT_H
#define QCC_GRAMMAR_PROTOBUF_TEXT_H

#include "ir/file.h"

#include <protobuf-c/protobuf-c.h>

/* The message, made in `arena`, or NULL after an error with the line and column. Since schemas are
 * trimmed, unknown fields are skipped and an unknown enumerator reads as 0. */
void *protobuf_text_parse(Arena *arena, const ProtobufCMessageDescriptor *schema, const char *file,
                          Bytes text, Diag *diag);

#endif
