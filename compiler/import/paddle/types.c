#include "compiler/import/paddle/reader.h"

#include <string.h>

static const struct {
    const char *name;
    int number;
    StoredType type;
} types[] = {
    {"bool", 0, STORED_BOOL},      {"int16", 1, STORED_I16},   {"int32", 2, STORED_I32},
    {"int64", 3, STORED_I64},      {"float16", 4, STORED_F16}, {"float32", 5, STORED_F32},
    {"float64", 6, STORED_F64},    {"uint8", 20, STORED_U8},   {"int8", 21, STORED_I8},
    {"bfloat16", 22, STORED_BF16},
};

bool paddle_stored_type(int64_t number, StoredType *type) {
    for (int i = 0; i < COUNT(types); i++)
        if (types[i].number == number) {
            *type = types[i].type;
            return true;
        }
    return false;
}

int paddle_type_number(const char *name) {
    name = strcmp(name, "ui8") == 0 ? "u8" : name;
    for (int i = 0; i < COUNT(types); i++)
        if (strcmp(name, types[i].name) == 0 || strcmp(name, stored_name(types[i].type)) == 0)
            return types[i].number;
    return -1;
}

SourceTensor paddle_declare(const char *name, int64_t type_number, Ints dims) {
    SourceTensor t = {name, {.rank = RANK_UNKNOWN}};
    StoredType stored;
    if (!paddle_stored_type(type_number, &stored)) {
        t.problem = "has an element type that qcc cannot hold";
    } else if (dims.count > MAX_RANK) {
        t.problem = "has a rank beyond qcc's limit";
    } else {
        t.type = (Type){stored_elem(stored), dims.count};
        t.stored = stored_stand_in(stored);
        for (int i = 0; i < dims.count; i++)
            t.type.dim[i] = dim_of(dims.items[i] < 0 ? EXTENT_FREE : dims.items[i]);
    }
    return t;
}
