/* What protobuf.y calls to fill a message in. */
#ifndef QCC_GRAMMAR_PROTOBUF_BUILDER_H
#define QCC_GRAMMAR_PROTOBUF_BUILDER_H

#include "grammar/protobuf_text.h"
#include "grammar/syntax.h"

/* Both are NULL inside a field that the schema lacks. */
typedef struct {
    ProtobufCMessage *message;
    const ProtobufCFieldDescriptor *field; /* the one being read */
} OpenMessage;

typedef struct {
    Syntax syntax; /* its arena is freed after reading */
    Arena *arena;  /* for the message */
    LIST(OpenMessage) open;
    int messages;
} ProtobufBuilder;

typedef LIST(Bytes) StringPieces;

/* In protobuf.l. */
bool protobuf_parse_fields(ProtobufBuilder *b, Bytes text);

void protobuf_select_field(ProtobufBuilder *b, const char *name);
/* Each adds a value to the selected field, or returns false after an error. */
bool protobuf_add_word(ProtobufBuilder *b, Location at, const char *word);
bool protobuf_add_string(ProtobufBuilder *b, Location at, StringPieces pieces);
bool protobuf_open_message(ProtobufBuilder *b, Location at);

#endif
