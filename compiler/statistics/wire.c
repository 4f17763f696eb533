#include "compiler/statistics/wire.h"

#include <string.h>

enum { DIGIT_BITS = 7, MORE = 1 << DIGIT_BITS };

void wire_put_bytes(WireWriter *w, const void *data, size_t size) {
    if (!size)
        return;
    if (size > w->capacity - w->size) {
        w->capacity = 2 * (w->size + size);
        uint8_t *larger = arena_alloc(w->arena, w->capacity, 1);
        w->data = w->size ? memcpy(larger, w->data, w->size) : larger;
    }
    memcpy(w->data + w->size, data, size);
    w->size += size;
}

void wire_put_number(WireWriter *w, int64_t number) {
    for (; number >= MORE; number /= MORE)
        wire_put_bytes(w, &(uint8_t){(uint8_t)(MORE + number % MORE)}, 1);
    wire_put_bytes(w, &(uint8_t){(uint8_t)number}, 1);
}

void wire_put_text(WireWriter *w, const char *text) {
    wire_put_number(w, (int64_t)strlen(text));
    wire_put_bytes(w, text, strlen(text));
}

bool wire_require(WireReader *r, bool condition) {
    r->failed |= !condition;
    return !r->failed;
}

void wire_get_bytes(WireReader *r, void *data, size_t size) {
    if (!wire_require(r, size <= r->rest.size)) {
        memset(data, 0, size);
        return;
    }
    memcpy(data, r->rest.data, size);
    r->rest = (Bytes){r->rest.data + size, r->rest.size - size};
}

int64_t wire_get_number(WireReader *r, int64_t most) {
    int64_t number = 0;
    uint8_t byte = MORE;
    for (int shift = 0; byte >= MORE && wire_require(r, shift < 63); shift += DIGIT_BITS) {
        wire_get_bytes(r, &byte, 1);
        number |= (int64_t)(byte % MORE) << shift;
    }
    return wire_require(r, number <= most) ? number : 0;
}

int wire_get_count(WireReader *r, size_t least_bytes_each) {
    size_t count = (size_t)wire_get_number(r, INT32_MAX / 2);
    return wire_require(r, count <= r->rest.size / least_bytes_each) ? (int)count : 0;
}

const char *wire_get_text(WireReader *r) {
    size_t size = (size_t)wire_get_count(r, 1);
    char *text = arena_alloc(r->arena, size + 1, 1);
    wire_get_bytes(r, text, size);
    return text;
}

bool wire_finish(WireReader *r) {
    return wire_require(r, r->rest.size == 0);
}
