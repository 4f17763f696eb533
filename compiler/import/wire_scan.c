#include "compiler/import/wire_scan.h"

#include "ir/limits.h"

#include <assert.h>

enum {
    MAX_DEPTH = 32,    /* no schema is recursive, so none comes near it */
    MAX_DECLARED = 32, /* fields of one message in a schema */
    MAX_MERGED = 8,    /* protobuf-c merges a message that is given again in quadratic memory */
};

typedef struct {
    Arena *arena;
    int messages, fields;
} Scan;

typedef enum { FIELD_WHOLE, FIELD_CUT, FIELD_BAD } FieldState;

static FieldState take_varint(Bytes *rest, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        if (!rest->size)
            return FIELD_CUT;
        uint8_t byte = *rest->data;
        *rest = (Bytes){rest->data + 1, rest->size - 1};
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return FIELD_WHOLE;
    }
    return FIELD_BAD;
}

int64_t wire_take_length(Bytes *rest, unsigned number) {
    uint64_t tag, length;
    if (take_varint(rest, &tag) != FIELD_WHOLE ||
        tag != number * 8 + PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
        take_varint(rest, &length) != FIELD_WHOLE || length > INT64_MAX)
        return -1;
    return (int64_t)length;
}

static FieldState take_field(Bytes *rest, unsigned *number, Bytes *content) {
    uint64_t tag, value, size = 0;
    FieldState state = take_varint(rest, &tag);
    if (state != FIELD_WHOLE)
        return state;
    if (tag > UINT32_MAX)
        return FIELD_BAD;
    if (tag % 8 == PROTOBUF_C_WIRE_TYPE_VARINT)
        state = take_varint(rest, &value);
    else if (tag % 8 == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        state = take_varint(rest, &size);
    else if (tag % 8 == PROTOBUF_C_WIRE_TYPE_32BIT || tag % 8 == PROTOBUF_C_WIRE_TYPE_64BIT)
        size = tag % 8 == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 8;
    else
        return FIELD_BAD;
    if (state != FIELD_WHOLE || size > rest->size)
        return state == FIELD_BAD ? FIELD_BAD : FIELD_CUT;
    *number = (unsigned)(tag / 8);
    *content = (Bytes){rest->data, size};
    *rest = (Bytes){rest->data + size, rest->size - size};
    return FIELD_WHOLE;
}

static const char *too_many(const Scan *s, int most, const char *what, const char *name) {
    return arena_printf(s->arena, "is beyond qcc's limits: it has more than %d %s%s%s", most, what,
                        name, *name ? "'" : "");
}

/* `count` is how often the field has come in its message. */
static const char *count_fault(Scan *s, const ProtobufCFieldDescriptor *field, int count) {
    bool is_message = field->type == PROTOBUF_C_TYPE_MESSAGE;
    bool is_text = field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES;
    if (is_message && ++s->messages > MAX_MESSAGES)
        return too_many(s, MAX_MESSAGES, "messages", "");
    if (is_message && field->label != PROTOBUF_C_LABEL_REPEATED && count > MAX_MERGED)
        return too_many(s, MAX_MERGED, "copies of the field '", field->name);
    if ((is_message || is_text) && count > MAX_NODES)
        return too_many(s, MAX_NODES, "entries in the list '", field->name);
    return NULL;
}

static const char *scan(Scan *s, const ProtobufCMessageDescriptor *schema, Bytes bytes, int depth) {
    assert(depth < MAX_DEPTH && schema->n_fields <= MAX_DECLARED);
    int counts[MAX_DECLARED] = {0};
    const char *fault = NULL;
    for (Bytes rest = bytes, content; rest.size && !fault;) {
        unsigned number;
        FieldState state = take_field(&rest, &number, &content);
        if (state == FIELD_CUT && !depth)
            return arena_printf(s->arena, "is truncated: it breaks off after %zu bytes",
                                bytes.size);
        if (state != FIELD_WHOLE)
            return WIRE_DAMAGED;
        if (++s->fields > MAX_FIELDS)
            return too_many(s, MAX_FIELDS, "fields", "");
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(schema, number);
        fault = field ? count_fault(s, field, ++counts[field - schema->fields]) : NULL;
        if (!fault && field && field->type == PROTOBUF_C_TYPE_MESSAGE)
            fault = scan(s, field->descriptor, content, depth + 1);
    }
    return fault;
}

const char *wire_scan(Arena *arena, const ProtobufCMessageDescriptor *schema, Bytes bytes) {
    return scan(&(Scan){arena}, schema, bytes, 0);
}
