/* Fills protobuf-c structs in by their descriptors. */
#include "grammar/protobuf_builder.h"
#include "ir/limits.h"
#include "ir/spelling.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 100 };

static OpenMessage *innermost(ProtobufBuilder *b) {
    return &b->open.items[b->open.count - 1];
}

static ProtobufCMessage *new_message(Arena *arena, const ProtobufCMessageDescriptor *schema) {
    ProtobufCMessage *message = arena_alloc(arena, schema->sizeof_message, 1);
    protobuf_c_message_init(schema, message);
    return message;
}

void protobuf_select_field(ProtobufBuilder *b, const char *name) {
    OpenMessage *open = innermost(b);
    if (open->message)
        open->field =
            protobuf_c_message_descriptor_get_field_by_name(open->message->descriptor, name);
}

/* Sets the selected field, or appends to it. An array's capacity is the next power of two. */
static bool store(ProtobufBuilder *b, const void *value, size_t size) {
    const ProtobufCFieldDescriptor *field = innermost(b)->field;
    char *message = (char *)innermost(b)->message;
    void *slot = message + field->offset, *quantifier = message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t count = (*(size_t *)quantifier)++;
        char **items = slot;
        if (!(count & (count - 1))) {
            char *larger = arena_alloc(b->arena, count ? 2 * count : 1, size);
            *items = count ? memcpy(larger, *items, count * size) : larger;
        }
        slot = *items + count * size;
    } else if (field->quantifier_offset) {
        *(uint32_t *)quantifier = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : 1;
    }
    memcpy(slot, value, size);
    return true;
}

static bool cannot_be(ProtobufBuilder *b, Location at, const char *what) {
    return syntax_error(&b->syntax, at, "the field '%s' cannot be %s", innermost(b)->field->name,
                        what);
}

static bool add_real(ProtobufBuilder *b, const char *word, bool wide) {
    char *end;
    double real = wide ? double_from_text(word, &end) : float_from_text(word, &end);
    float narrow = (float)real;
    if (end == word || (*end && strcmp(end, "f") != 0 && strcmp(end, "F") != 0))
        return false;
    return wide ? store(b, &real, sizeof real) : store(b, &narrow, sizeof narrow);
}

static bool add_integer(ProtobufBuilder *b, const char *word, bool is_signed, size_t size) {
    char *end;
    errno = 0;
    int64_t wide = is_signed ? strtoll(word, &end, 0) : (int64_t)strtoull(word, &end, 0);
    uint32_t narrow = (uint32_t)wide;
    if (errno || *end || (!is_signed && *word == '-'))
        return false;
    if (size == sizeof wide)
        return store(b, &wide, size);
    return wide == (is_signed ? (int64_t)(int32_t)narrow : (int64_t)narrow) &&
           store(b, &narrow, size);
}

static bool add_bool(ProtobufBuilder *b, const char *word) {
    static const char *const spellings[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
    for (int i = 0; i < COUNT(spellings); i++)
        if (strcmp(word, spellings[i]) == 0)
            return store(b, &(protobuf_c_boolean){i % 2}, sizeof(protobuf_c_boolean));
    return false;
}

static bool add_enumerator(ProtobufBuilder *b, const char *word) {
    if (strchr("-.0123456789", *word))
        return add_integer(b, word, true, sizeof(int32_t));
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value_by_name(innermost(b)->field->descriptor, word);
    return store(b, &(int32_t){known ? known->value : 0}, sizeof(int32_t));
}

static bool add_word(ProtobufBuilder *b, ProtobufCType type, const char *word) {
    switch (type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return add_integer(b, word, true, sizeof(int32_t));
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return add_integer(b, word, true, sizeof(int64_t));
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return add_integer(b, word, false, sizeof(uint32_t));
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return add_integer(b, word, false, sizeof(uint64_t));
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        return add_real(b, word, type == PROTOBUF_C_TYPE_DOUBLE);
    case PROTOBUF_C_TYPE_BOOL:
        return add_bool(b, word);
    case PROTOBUF_C_TYPE_ENUM:
        return add_enumerator(b, word);
    default:
        return false;
    }
}

bool protobuf_add_word(ProtobufBuilder *b, Location at, const char *word) {
    const ProtobufCFieldDescriptor *field = innermost(b)->field;
    return !field || add_word(b, field->type, word) || cannot_be(b, at, word);
}

bool protobuf_add_string(ProtobufBuilder *b, Location at, StringPieces pieces) {
    const ProtobufCFieldDescriptor *field = innermost(b)->field;
    if (!field)
        return true;
    ProtobufCBinaryData joined = {0};
    for (int i = 0; i < pieces.count; i++)
        joined.len += pieces.items[i].size;
    uint8_t *end = joined.data = arena_alloc(b->arena, joined.len + 1, 1);
    for (int i = 0; i < pieces.count; i++)
        end = mempcpy(end, pieces.items[i].data, pieces.items[i].size);
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return store(b, &joined, sizeof joined);
    return field->type == PROTOBUF_C_TYPE_STRING ? store(b, (void *)&joined.data, sizeof(char *))
                                                 : cannot_be(b, at, "a string");
}

bool protobuf_open_message(ProtobufBuilder *b, Location at) {
    const ProtobufCFieldDescriptor *field = innermost(b)->field;
    if (field && field->type != PROTOBUF_C_TYPE_MESSAGE)
        return cannot_be(b, at, "a message");
    if (b->open.count > MAX_NESTING)
        return syntax_error(&b->syntax, at, "messages are nested too deeply");
    if (++b->messages > MAX_MESSAGES)
        return syntax_error(&b->syntax, at, "there are more than %d messages", MAX_MESSAGES);
    if (field && field->label == PROTOBUF_C_LABEL_REPEATED &&
        *(size_t *)((char *)innermost(b)->message + field->quantifier_offset) == MAX_NODES)
        return syntax_error(&b->syntax, at, "the list '%s' has more than %d entries", field->name,
                            MAX_NODES);
    void *message = field ? new_message(b->arena, field->descriptor) : NULL;
    if (message)
        store(b, (void *)&message, sizeof message);
    LIST_PUSH(b->syntax.arena, &b->open, (OpenMessage){message});
    return true;
}

void *protobuf_text_parse(Arena *arena, const ProtobufCMessageDescriptor *schema, const char *file,
                          Bytes text, Diag *diag) {
    Arena *scratch = arena_create();
    ProtobufBuilder b = {.arena = arena};
    ProtobufCMessage *message = new_message(arena, schema);
    LIST_PUSH(scratch, &b.open, (OpenMessage){message});
    bool parsed =
        syntax_start(&b.syntax, scratch, file, text.size, diag) && protobuf_parse_fields(&b, text);
    arena_free(scratch);
    return parsed ? message : NULL;
}
