/* The memory of an import: how much it may take, and which constants outlive it. */
#include "compiler/import/driver.h"
#include "ir/limits.h"
#include "ir/ops/structure.h"

static const char *address(Arena *arena, const void *data) {
    return arena_printf(arena, "%p", data);
}

void driver_keep(Driver *driver, void *data) {
    map_put(driver->scratch, &driver->lasting, address(driver->scratch, data), data);
}

static int64_t driver_bytes(const Driver *driver) {
    return arena_bytes(driver->g->arena) + arena_bytes(driver->scratch);
}

Driver driver_create(Graph *g, Arena *scratch, const Format *format) {
    Driver driver = {format, g, scratch};
    driver.most_bytes = driver_bytes(&driver) + limit_expanded_bytes(g->stored_bytes);
    for (const ImportRow *const *table = format->tables; *table; table++)
        for (const ImportRow *row = *table; row->op; row++)
            map_put(scratch, &driver.rows, row->op, (void *)row);
    return driver;
}

bool driver_is_exhausted(const Driver *driver) {
    return driver_bytes(driver) > driver->most_bytes;
}

/* A large one stays zeros, which take no memory while nothing writes them. Statistics and scales,
 * which are small, may not be zero. */
Tensor driver_filler(Driver *driver, Tensor t) {
    enum { SMALL = 1 << 15 };
    t = tensor_create(driver->g->arena, t.elem, t.rank, t.shape);
    int64_t count = tensor_elements(&t);
    for (int64_t i = 0; count <= SMALL && i < count; i++)
        ((float *)t.data)[i] = 0.5f;
    driver->most_bytes += count <= SMALL ? 0 : (int64_t)tensor_bytes(&t);
    driver_keep(driver, t.data);
    return t;
}

void driver_copy_constants(Driver *driver) {
    FOR_EACH_NODE (n, driver->g) {
        Tensor *t = n->op == OP_CONST ? &((ConstAttrs *)n->attrs)->value : NULL;
        if (!t)
            continue;
        const char *key = address(driver->scratch, t->data);
        if (map_get(&driver->lasting, key) == t->data)
            continue;
        /* A reader may hand out tensors that start at one address and differ in length. */
        key = arena_printf(driver->scratch, "%s+%zu", key, tensor_bytes(t));
        void *copy = map_get(&driver->lasting, key);
        t->data = copy ? copy : arena_copy(driver->g->arena, t->data, tensor_bytes(t));
        map_put(driver->scratch, &driver->lasting, key, t->data);
    }
}
