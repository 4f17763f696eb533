#include "compiler/inspect/taps.h"

#include "compiler/inspect/explanation.h"
#include "ir/ops/reference.h"
#include "runtime/instance.h"

#include <string.h>

typedef struct {
    int output, tensor;
    const json_t *moves; /* see trace.h */
} Tap;

struct Taps {
    Explanation explanation;
    const QccProgram *program;
    LIST(Tap) list;
    Arena *arena; /* these two are of the run in progress */
    Tensor *outputs;
};

static bool does_not_match(const Taps *taps, Diag *diag) {
    return diag_file_error(diag, taps->explanation.path,
                           "does not match the bundle; compile the model again");
}

/* The tensor that `name` stands for, or else the result of the step that swallowed it. */
static const json_t *find_tensor(Arena *arena, const Runner *r, const char *name, Diag *diag) {
    const Explanation *e = &r->taps->explanation;
    json_t *tensor;
    if (!explanation_find(arena, e, name, &tensor, diag))
        return NULL;
    const char *instead = json_text_at(tensor, "fused_into");
    if (*instead) {
        diag_warning(diag,
                     "'%s' is fused with other nodes and has no result of its own; saving "
                     "that of their step, which is the model's '%s'",
                     name, instead);
        if (!explanation_find(arena, e, instead, &tensor, diag))
            return NULL;
    }
    if (json_is_object(json_object_get(tensor, "place")))
        return tensor;
    diag_file_error(diag, r->path, "the bundle does not compute the result of '%s'", name);
    diag_note(diag,
              "`qcc explain` says what became of it; compiling with --outputs keeps a tensor");
    return NULL;
}

static bool add_tap(Arena *arena, Runner *r, const json_t *tensor, Diag *diag) {
    const json_t *place = json_object_get(tensor, "place");
    const char *name = json_text_at(tensor, "name");
    json_int_t index = json_integer_at(place, "tensor");
    if (index < 0 || index >= r->taps->program->tensor_count)
        return does_not_match(r->taps, diag);
    for (int i = 0; i < r->outputs.count; i++)
        if (strcmp(r->outputs.items[i].name, name) == 0)
            return true;
    const QccTensorDesc *desc = &r->taps->program->tensors[index];
    r->counted[r->outputs.count] = json_true_at(place, "counted");
    LIST_PUSH(arena, &r->taps->list,
              (Tap){r->outputs.count, (int)index, json_object_get(place, "moves")});
    LIST_PUSH(arena, &r->outputs, (Port){name, {desc->scales ? ELEM_F32 : (Elem)desc->type}});
    return true;
}

static void keep(Taps *taps, int tensor, const Tensor *t) {
    for (int i = 0; i < taps->list.count; i++)
        if (taps->list.items[i].tensor == tensor)
            taps->outputs[taps->list.items[i].output] =
                t->quant ? tensor_dequantize(taps->arena, t) : tensor_copy(taps->arena, t);
}

static void watch(void *context, int tensor, const QccView *view) {
    Quant quant = {view->scale_count, view->scale, view->zero_point};
    Tensor t = {(Elem)view->type, view->rank, .quant = quant.count ? &quant : NULL,
                .data = view->data};
    memcpy(t.shape, view->shape, sizeof t.shape);
    keep(context, tensor, &t);
}

bool taps_open(Arena *arena, Runner *r, Strings names, Diag *diag) {
    if (!names.count)
        return true;
    Taps *taps = r->taps = NEW(arena, Taps);
    taps->program = r->instance->program;
    if (taps->program->backend)
        return diag_file_error(diag, r->path,
                               "--tap needs a bundle for the CPU; compile it with --target cpu");
    if (!explanation_read(arena, r->path, &taps->explanation, diag))
        return false;
    if (json_integer_at(taps->explanation.root, "tensor_count") != taps->program->tensor_count)
        return does_not_match(taps, diag);
    r->counted = memcpy(NEW_ARRAY(arena, bool, r->outputs.count + names.count), r->counted,
                        (size_t)r->outputs.count * sizeof *r->counted);
    for (int i = 0; i < names.count; i++) {
        const json_t *tensor = find_tensor(arena, r, names.items[i], diag);
        if (!tensor || !add_tap(arena, r, tensor, diag))
            return false;
    }
    r->instance->watch = watch;
    r->instance->watch_context = taps;
    return true;
}

void taps_begin(Taps *taps, Arena *arena, const Feed *feed, Tensor *outputs) {
    taps->arena = arena;
    taps->outputs = outputs;
    for (int i = 0; i < taps->program->input_count; i++)
        keep(taps, taps->program->inputs[i].tensor, &feed->tensors[i]);
}

static bool transpose(Arena *arena, const json_t *perm, Tensor *t) {
    int64_t shape[MAX_RANK] = {0}, strides[MAX_RANK] = {0};
    bool taken[MAX_RANK] = {0};
    if (json_array_size(perm) != (size_t)t->rank)
        return false;
    for (int i = 0; i < t->rank; i++) {
        json_int_t axis = json_integer_value(json_array_get(perm, (size_t)i));
        if (axis < 0 || axis >= t->rank || taken[axis])
            return false;
        taken[axis] = true;
        shape[i] = t->shape[axis];
        strides[i] = tensor_product(t, (int)axis + 1, t->rank);
    }
    Tensor moved = tensor_create(arena, t->elem, t->rank, shape);
    FOR_EACH_PLACE (p, &moved) {
        int64_t from = 0;
        for (int i = 0; i < t->rank; i++)
            from += p.at[i] * strides[i];
        tensor_move(&moved, p.index, t, from, 1);
    }
    *t = moved;
    return true;
}

static bool reshape(const json_t *extents, Tensor *t) {
    if (!json_is_array(extents) || json_array_size(extents) > MAX_RANK)
        return false;
    Tensor shaped = {t->elem, (int)json_array_size(extents), .data = t->data};
    int rest = -1;
    for (int i = 0; i < shaped.rank; i++) {
        const json_t *extent = json_array_get(extents, (size_t)i);
        json_int_t axis = json_integer_at(extent, "axis");
        bool copies = json_is_object(extent) && axis >= 0 && axis < t->rank;
        shaped.shape[i] = copies                 ? t->shape[axis]
                          : json_is_null(extent) ? 1
                                                 : json_integer_value(extent);
        rest = json_is_null(extent) ? i : rest;
    }
    if (!shape_is_sane(shaped.rank, shaped.shape))
        return false;
    int64_t elements = tensor_elements(t), known = tensor_elements(&shaped);
    if (rest >= 0 && known > 0)
        shaped.shape[rest] = elements / known;
    *t = shaped;
    return tensor_elements(t) == elements;
}

bool taps_end(const Taps *taps, Diag *diag) {
    for (int i = 0; i < taps->list.count; i++) {
        const Tap *tap = &taps->list.items[i];
        Tensor *t = &taps->outputs[tap->output];
        bool ok = t->data != NULL;
        for (size_t k = 0; ok && k < json_array_size(tap->moves); k++) {
            const json_t *move = json_array_get(tap->moves, k);
            const json_t *perm = json_object_get(move, "transpose");
            ok = perm ? transpose(taps->arena, perm, t)
                      : reshape(json_object_get(move, "reshape"), t);
        }
        if (!ok)
            return does_not_match(taps, diag);
    }
    return true;
}

int taps_count(const Taps *taps) {
    return taps ? taps->list.count : 0;
}

void taps_close(Taps *taps) {
    if (taps)
        json_decref(taps->explanation.root);
}
