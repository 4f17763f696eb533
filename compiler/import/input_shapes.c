#include "compiler/import/input_shapes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Dim free_extent(Arena *arena, const char *input, int axis) {
    return dim_symbol(arena, axis ? arena_printf(arena, "%.180s_%d", input, axis) : "batch");
}

static const char *symbol_name(Dim d) {
    const DimAtom *atom = dim_as_atom(d);
    return atom && atom->kind == DIM_SYMBOL ? atom->name : NULL;
}

void input_shapes_add(Arena *arena, InputShapes *shapes, const char *name, Type declared) {
    for (int i = 0; i < declared.rank; i++) {
        Dim d = declared.dim[i];
        if (symbol_name(d))
            declared.dim[i] = dim_symbol(arena, symbol_name(d));
        else if (!dim_is_constant(d) || d.value < 0)
            declared.dim[i] = free_extent(arena, name, i);
    }
    LIST_PUSH(arena, &shapes->inputs, (InputType){name, declared});
}

static bool parse_extent(Arena *arena, const char *word, const char *input, int axis, Dim *d) {
    if (strcmp(word, "?") == 0 || strcmp(word, "-1") == 0) {
        *d = free_extent(arena, input, axis);
        return true;
    }
    if (isdigit((unsigned char)*word)) {
        char *end;
        *d = dim_of(strtoll(word, &end, 10));
        return !*end && d->value >= 1 && d->value <= DIM_LIMIT;
    }
    *d = dim_symbol(arena, word);
    return strcmp(symbol_name(*d), word) == 0;
}

/* Commas serve where a name has an x in it. */
static bool parse_shape(Arena *arena, const char *text, const char *input, Type *t) {
    const char *separator = strchr(text, ',') ? "," : "x";
    t->rank = 0;
    for (char *rest = *text ? arena_strdup(arena, text) : NULL; rest; t->rank++)
        if (t->rank == MAX_RANK ||
            !parse_extent(arena, strsep(&rest, separator), input, t->rank, &t->dim[t->rank]))
            return false;
    return true;
}

static const char *input_names(Arena *arena, const InputShapes *shapes) {
    Strings names = {0};
    for (int i = 0; i < shapes->inputs.count; i++)
        LIST_PUSH(arena, &names, shapes->inputs.items[i].name);
    return quoted_names(arena, names);
}

static int find_input(const InputShapes *shapes, const char *name) {
    for (int i = 0; name && i < shapes->inputs.count; i++)
        if (strcmp(shapes->inputs.items[i].name, name) == 0)
            return i;
    return !name && shapes->inputs.count == 1 ? 0 : -1;
}

static void note_changes(Arena *arena, InputShapes *shapes, const Type *declared,
                         const Type *given) {
    for (int i = 0; i < declared->rank; i++)
        if (symbol_name(declared->dim[i]))
            LIST_PUSH(arena, &shapes->replaced,
                      (DimBinding){symbol_name(declared->dim[i]), given->dim[i]});
        else if (symbol_name(given->dim[i]))
            LIST_PUSH(arena, &shapes->freed,
                      (DimBinding){symbol_name(given->dim[i]), declared->dim[i]});
}

static bool apply_one(Arena *arena, InputShapes *shapes, const char *text, bool *set, Diag *diag) {
    const char *equals = strrchr(text, '=');
    int index =
        find_input(shapes, equals ? arena_strndup(arena, text, (size_t)(equals - text)) : NULL);
    if (index < 0)
        return diag_error(diag, "--input-shape %s %s; the inputs are %s", text,
                          equals ? "names no input" : "needs NAME= in front",
                          input_names(arena, shapes));
    InputType *input = &shapes->inputs.items[index];
    Type given = {.elem = input->type.elem};
    if (set[index])
        return diag_error(diag, "--input-shape is given twice for '%s'", input->name);
    if (!parse_shape(arena, equals ? equals + 1 : text, input->name, &given))
        return diag_error(diag,
                          "--input-shape %s: expected up to %d positive numbers or names, as in "
                          "1x3x32xW",
                          text, MAX_RANK);
    if (input->type.rank != RANK_UNKNOWN && input->type.rank != given.rank)
        return diag_error(diag, "--input-shape %s has %d extents, but the input '%s' is %s", text,
                          given.rank, input->name, type_text(arena, &input->type));
    note_changes(arena, shapes, &input->type, &given);
    input->type = given;
    set[index] = true;
    return true;
}

bool input_shapes_apply(Arena *arena, InputShapes *shapes, Strings given, Diag *diag) {
    bool *set = NEW_ARRAY(arena, bool, shapes->inputs.count);
    for (int i = 0; i < given.count; i++)
        if (!apply_one(arena, shapes, given.items[i], set, diag))
            return false;
    for (int i = 0; i < shapes->inputs.count; i++) {
        Type *t = &shapes->inputs.items[i].type;
        for (int axis = 0; !set[i] && axis < t->rank; axis++)
            t->dim[axis] = dim_substitute(arena, t->dim[axis], &shapes->replaced);
    }
    return true;
}

static bool may_hold(Arena *arena, Check check, const DimBindings *values) {
    Dim a = dim_substitute(arena, check.a, values), b = dim_substitute(arena, check.b, values);
    if (!dim_is_constant(a) || !dim_is_constant(b))
        return true;
    if (check.kind == CHECK_AT_LEAST)
        return a.value >= b.value;
    return a.value == b.value || (check.kind == CHECK_EQUAL_OR_ONE && a.value == 1);
}

/* The declared values, with extent `which`, or all if it is negative, scaled by halves / 2. */
static DimBindings trial_values(Arena *arena, const DimBindings *freed, int which, int halves) {
    DimBindings values = {0};
    for (int i = 0; i < freed->count; i++) {
        DimBinding binding = freed->items[i];
        int64_t declared = binding.value.value;
        if (which < 0 || strcmp(binding.name, freed->items[which].name) == 0)
            binding.value =
                dim_of(halves == 1 && declared < 4 ? 5 * declared : declared * halves / 2);
        LIST_PUSH(arena, &values, binding);
    }
    return values;
}

/* Whether the check passes for some other value, alone or with the other extents in step. */
static bool lets_vary(Arena *arena, Check check, const DimBindings *freed, int which) {
    static const int halves[] = {1, 4, 6, 8};
    for (int i = 0; i < COUNT(halves); i++) {
        DimBindings alone = trial_values(arena, freed, which, halves[i]);
        DimBindings together = trial_values(arena, freed, -1, halves[i]);
        if (may_hold(arena, check, &alone) || may_hold(arena, check, &together))
            return true;
    }
    return false;
}

static bool check_node(Arena *arena, const Node *n, const DimBindings *freed, Diag *diag) {
    for (int k = 0; k < n->checks.count; k++)
        for (int i = 0; i < freed->count; i++) {
            Check check = n->checks.items[k];
            if (!lets_vary(arena, check, freed, i))
                return diag_error(diag,
                                  "--input-shape cannot free '%s': %s holds it at %" PRId64
                                  ", since %s is %s and must fit %s",
                                  freed->items[i].name, node_label(n), freed->items[i].value.value,
                                  check.what, dim_text(arena, check.a), dim_text(arena, check.b));
        }
    return true;
}

bool input_shapes_check(const InputShapes *shapes, const Graph *g, Diag *diag) {
    Arena *arena = arena_create();
    bool is_free = true;
    FOR_EACH_NODE (n, g)
        is_free = is_free && check_node(arena, n, &shapes->freed, diag);
    arena_free(arena);
    if (!is_free)
        diag_note(diag, "export the model with that axis dynamic, or give a number for it");
    return is_free;
}
