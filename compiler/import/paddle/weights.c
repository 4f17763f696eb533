/* Parameters: one file of nameless records in the order of their names, or a file for each. */
#include "compiler/import/paddle/reader.h"
#include "ir/map.h"

#include <paddle.pb-c.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    PaddleReader *r;
    const char *path;
    Bytes rest;
    bool ran_out;
} Records;

typedef LIST(SourceTensor *) Parameters;

static bool take(Records *in, uint64_t size, Bytes *out) {
    in->ran_out = size > in->rest.size;
    if (in->ran_out)
        return false;
    *out = (Bytes){in->rest.data, size};
    in->rest = (Bytes){in->rest.data + size, in->rest.size - size};
    return true;
}

static bool take_number(Records *in, size_t size, uint64_t *value) {
    Bytes bytes;
    *value = 0;
    return take(in, size, &bytes) && memcpy(value, bytes.data, size);
}

/* Two versions, both 0, around the offsets of sequences; then the type. NULL if malformed. */
static const Paddle__TensorType *take_header(Records *in) {
    uint64_t version, levels, size;
    Bytes bytes;
    if (!take_number(in, 4, &version) || version || !take_number(in, 8, &levels))
        return NULL;
    for (uint64_t i = 0; i < levels; i++)
        if (!take_number(in, 8, &size) || !take(in, size, &bytes))
            return NULL;
    if (!take_number(in, 4, &version) || version || !take_number(in, 4, &size) ||
        !take(in, size, &bytes))
        return NULL;
    return stored_message(in->r->arena, &paddle__tensor_type__descriptor, bytes);
}

static bool mismatch(Records *in, const char *text) {
    diag_file_error(in->r->diag, in->path, "%s", text);
    diag_note(in->r->diag, "use the whole weights file that was saved with %s", in->r->path);
    return false;
}

static bool fits(const Type *declared, const Type *stored) {
    if (declared->rank == RANK_UNKNOWN)
        return true;
    /* A scalar and a vector of one are the same to Paddle before 2.5. */
    if (declared->rank + stored->rank == 1)
        return dim_is((declared->rank ? declared : stored)->dim[0], 1);
    /* PaddleSlim saves the scales of a weight as a row. */
    if (declared->rank == 1 && stored->rank == 2 && dim_is(stored->dim[0], 1))
        return dim_equal(declared->dim[0], stored->dim[1]);
    for (int i = 0; i < declared->rank && i < stored->rank; i++)
        if (!dim_is(declared->dim[i], EXTENT_FREE) && !dim_equal(declared->dim[i], stored->dim[i]))
            return false;
    return declared->rank == stored->rank;
}

static bool read_record(Records *in, SourceTensor *parameter) {
    Arena *arena = in->r->arena;
    const char *name = parameter->name;
    const Paddle__TensorType *header = take_header(in);
    if (in->ran_out)
        return mismatch(in, arena_printf(arena, "is truncated: it ends before '%s'", name));
    StoredType stored;
    Tensor *t = NEW(arena, Tensor);
    if (!header || !paddle_stored_type(header->elem, &stored) ||
        !stored_shape(t, header->n_dims, header->dims))
        return mismatch(in, arena_printf(arena, "holds no readable tensor for '%s'", name));
    t->elem = stored_elem(stored);
    Type type = tensor_type(t);
    if (!fits(&parameter->type, &type))
        return mismatch(in, arena_printf(arena, "holds %s for '%s', which the graph declares as %s",
                                         type_text(arena, &type), name,
                                         type_text(arena, &parameter->type)));
    Bytes data;
    if (!take(in, (uint64_t)tensor_elements(t) * stored_size(stored), &data) ||
        !stored_tensor(arena, stored, data, t))
        return mismatch(in, arena_printf(arena, "is truncated: it ends inside '%s'", name));
    *parameter = (SourceTensor){name, type, t};
    return true;
}

static bool read_file(PaddleReader *r, const char *path, SourceTensor **parameters, int count) {
    Records in = {r, path};
    if (!file_read_up_to(r->arena, path, INT64_MAX, &in.rest, r->diag))
        return false;
    for (int i = 0; i < count; i++)
        if (!read_record(&in, parameters[i]))
            return false;
    return !in.rest.size ||
           mismatch(&in, arena_printf(r->arena, "has %zu bytes more than the graph's %d parameters",
                                      in.rest.size, count));
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(SourceTensor *const *)a)->name, (*(SourceTensor *const *)b)->name);
}

static Parameters sorted_parameters(PaddleReader *r) {
    Map tensors = {0};
    Parameters parameters = {0};
    for (int i = r->source->tensors.count - 1; i >= 0; i--)
        map_put(r->arena, &tensors, r->source->tensors.items[i].name, &r->source->tensors.items[i]);
    for (int i = 0; i < r->parameters.count; i++)
        LIST_PUSH(r->arena, &parameters, map_get(&tensors, r->parameters.items[i]));
    if (parameters.count)
        qsort((void *)parameters.items, (size_t)parameters.count, sizeof(SourceTensor *),
              compare_names);
    return parameters;
}

/* The combined file that goes with the graph, whether or not it exists. */
static const char *combined_path(PaddleReader *r) {
    const char *base = path_base(r->path), *dot = strrchr(base, '.');
    const char *folder = path_folder(r->arena, r->path);
    const char *beside = arena_printf(r->arena, "%.*s.pdiparams",
                                      (int)(dot ? dot - r->path : (int)strlen(r->path)), r->path);
    if (dot || path_is_file(beside))
        return beside;
    const char *plain = path_join(r->arena, folder, "params");
    return path_is_file(plain) ? plain : path_join(r->arena, folder, "__params__");
}

static bool has_own_files(PaddleReader *r, Parameters parameters) {
    const char *folder = path_folder(r->arena, r->path);
    for (int i = 0; i < parameters.count; i++)
        if (path_is_file(path_join(r->arena, folder, parameters.items[i]->name)))
            return true;
    return false;
}

static bool read_own_files(PaddleReader *r, Parameters parameters) {
    SideFiles side = {r->arena, path_folder(r->arena, r->path), &r->model->files};
    for (int i = 0; i < parameters.count; i++) {
        const char *path = stored_side_path(&side, parameters.items[i]->name, INT64_MAX, r->diag);
        if (!path || !read_file(r, path, &parameters.items[i], 1))
            return false;
    }
    return true;
}

/* Filler lets shapes be inferred. Model.missing keeps it out of whatever could be run. */
static void fill_in(PaddleReader *r, Parameters parameters) {
    int64_t room = (int64_t)1 << 29;
    for (int i = 0; i < parameters.count; i++) {
        SourceTensor *p = parameters.items[i];
        Tensor t = p->problem ? (Tensor){ELEM_BOOL} : tensor_of_type(&p->type);
        if (t.elem != ELEM_F32 || !shape_is_sane(t.rank, t.shape) || tensor_elements(&t) > room) {
            p->problem = "is a parameter whose value is missing";
            continue;
        }
        room -= tensor_elements(&t);
        p->value = arena_copy(r->arena, &t, sizeof t);
    }
}

bool paddle_read_weights(PaddleReader *r) {
    if (!r->parameters.count)
        return true;
    Parameters parameters = sorted_parameters(r);
    const char *combined = combined_path(r);
    if (path_is_file(combined)) {
        LIST_PUSH(r->arena, &r->model->files, combined);
        return read_file(r, combined, parameters.items, parameters.count);
    }
    if (has_own_files(r, parameters))
        return read_own_files(r, parameters);
    fill_in(r, parameters);
    r->model->missing =
        arena_printf(r->arena, "there is no %s, nor a file for each of its %d parameters", combined,
                     parameters.count);
    return true;
}
