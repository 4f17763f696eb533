/* A row's view of its operands and attributes. */
#include "compiler/import/driver.h"
#include "ir/eval.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

Value *import_input(Importer *im, int index) {
    Value *v = import_optional(im, index);
    if (!v)
        import_fail(im, "operand %d is missing", index);
    return v;
}

Values import_inputs(Importer *im) {
    Values values = {0};
    for (int i = 0; i < im->node->inputs.count; i++)
        LIST_PUSH(im->arena, &values, import_input(im, i));
    if (!values.count)
        import_fail(im, "it has no operands");
    return values;
}

static bool is_in_slot(SourceEdge edge, const char *slot) {
    return edge.slot && strcmp(edge.slot, slot) == 0;
}

Value *import_optional_slot(Importer *im, const char *slot) {
    for (int i = 0; i < im->node->inputs.count; i++)
        if (is_in_slot(im->node->inputs.items[i], slot))
            return import_optional(im, i);
    return NULL;
}

Value *import_slot(Importer *im, const char *slot) {
    Value *v = import_optional_slot(im, slot);
    if (!v)
        import_fail(im, "the operand '%s' is missing", slot);
    return v;
}

Values import_slot_list(Importer *im, const char *slot) {
    Values values = {0};
    for (int i = 0; i < im->node->inputs.count; i++)
        if (is_in_slot(im->node->inputs.items[i], slot))
            LIST_PUSH(im->arena, &values, import_input(im, i));
    return values;
}

int import_result_index(const Importer *im, const char *slot) {
    for (int i = 0; i < im->node->outputs.count; i++)
        if (is_in_slot(im->node->outputs.items[i], slot))
            return i;
    return -1;
}

void import_slot_result(Importer *im, const char *slot, Value *v) {
    import_result(im, import_result_index(im, slot), v);
}

const Tensor *import_known_tensor(Importer *im, Value *v, const char *what) {
    const Tensor *t = value_known_tensor(v);
    if (!t && value_known_dims(v))
        import_refuse(im, "%s cannot follow a free extent; pin it with --input-shape", what);
    if (!t)
        import_refuse(im, "%s must be known before a run, and cannot depend on an input's data",
                      what);
    return t;
}

static int list_length(Importer *im, const Tensor *t, const char *what) {
    enum { LONGEST = 1 << 20 };
    if (tensor_elements(t) > LONGEST)
        import_fail(im, "%s cannot have %" PRId64 " elements", what, tensor_elements(t));
    return (int)tensor_elements(t);
}

static void require_one(Importer *im, int count, const char *what) {
    if (count != 1)
        import_fail(im, "%s must be one number, not %d", what, count);
}

Ints import_known_ints(Importer *im, Value *v, const char *what) {
    const Tensor *t = import_known_tensor(im, v, what);
    int count = list_length(im, t, what);
    int64_t *items = NEW_ARRAY(im->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        double x = tensor_get(t, i);
        if (t->elem == ELEM_F32 && !(x == floor(x) && fabs(x) < 0x1p62))
            import_fail(im, "%s cannot be %g: it must be whole", what, x);
        items[i] = t->elem == ELEM_F32 ? (int64_t)x : tensor_get_int(t, i);
    }
    return (Ints){count, items};
}

int64_t import_known_int(Importer *im, Value *v, const char *what) {
    Ints values = import_known_ints(im, v, what);
    require_one(im, values.count, what);
    return values.items[0];
}

Dims import_dims_of(Importer *im, Ints values) {
    Dim *items = NEW_ARRAY(im->arena, Dim, values.count);
    for (int i = 0; i < values.count; i++)
        items[i] = dim_of(values.items[i]);
    return (Dims){values.count, items};
}

Dims import_known_dims(Importer *im, Value *v, const char *what) {
    const Dim *dims = value_known_dims(v);
    if (dims)
        return (Dims){(int)type_elements(im->arena, &v->type).value, dims};
    return import_dims_of(im, import_known_ints(im, v, what));
}

Dim import_known_dim(Importer *im, Value *v, const char *what) {
    Dims values = import_known_dims(im, v, what);
    require_one(im, values.count, what);
    return values.items[0];
}

Floats import_known_floats(Importer *im, Value *v, const char *what) {
    const Tensor *t = import_known_tensor(im, v, what);
    int count = list_length(im, t, what);
    float *items = NEW_ARRAY(im->arena, float, count);
    for (int i = 0; i < count; i++)
        items[i] = (float)tensor_get(t, i);
    return (Floats){count, items};
}

float import_known_float(Importer *im, Value *v, const char *what) {
    Floats values = import_known_floats(im, v, what);
    require_one(im, values.count, what);
    return values.items[0];
}

const SourceAttr *import_attr(Importer *im, const char *name) {
    const SourceAttr *attr = source_attr(im->node, name);
    if (attr)
        im->attempt->attr_read[attr - im->node->attrs.items] = true;
    if (attr && attr->problem)
        import_refuse(im, "the attribute '%s' %s", name, attr->problem);
    return attr;
}

static _Noreturn void wrong_kind(Importer *im, const char *name, const char *kind) {
    import_fail(im, "the attribute '%s' must be %s", name, kind);
}

int64_t import_required_int(Importer *im, const char *name) {
    const SourceAttr *attr = import_attr(im, name);
    if (!attr)
        import_fail(im, "the attribute '%s' is missing", name);
    if (attr->ints.count != 1)
        wrong_kind(im, name, "an integer");
    return attr->ints.items[0];
}

int64_t import_int(Importer *im, const char *name, int64_t fallback) {
    return import_attr(im, name) ? import_required_int(im, name) : fallback;
}

Ints import_ints(Importer *im, const char *name) {
    const SourceAttr *attr = import_attr(im, name);
    if (attr && (attr->floats.count || attr->strings.count || attr->tensor))
        wrong_kind(im, name, "a list of integers");
    return attr ? attr->ints : (Ints){0};
}

Floats import_floats(Importer *im, const char *name) {
    const SourceAttr *attr = import_attr(im, name);
    if (attr && attr->floats.count)
        return attr->floats;
    Ints whole = import_ints(im, name);
    float *items = NEW_ARRAY(im->arena, float, whole.count);
    for (int i = 0; i < whole.count; i++)
        items[i] = (float)whole.items[i];
    return (Floats){whole.count, items};
}

float import_float(Importer *im, const char *name, float fallback) {
    if (!import_attr(im, name))
        return fallback;
    Floats values = import_floats(im, name);
    if (values.count != 1)
        wrong_kind(im, name, "a number");
    return values.items[0];
}

const char *import_string(Importer *im, const char *name, const char *fallback) {
    const SourceAttr *attr = import_attr(im, name);
    if (attr && attr->strings.count != 1)
        wrong_kind(im, name, "a string");
    return attr ? attr->strings.items[0] : fallback;
}

int import_choice(Importer *im, const char *name, const char *const *choices, int fallback) {
    const char *text = import_string(im, name, NULL);
    int choice = text ? attr_choice(choices, text) : fallback;
    if (text && choice < 0)
        import_refuse(im, "%s '%s' is not supported", name, text);
    return choice;
}

int import_axis(Importer *im, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        import_fail(im, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

Ints import_axes(Importer *im, Ints axes, int rank) {
    if (rank > MAX_RANK)
        import_refuse(im, "rank %d is beyond the limit of %d", rank, MAX_RANK);
    unsigned named = 0;
    for (int i = 0; i < axes.count; i++)
        named |= 1U << import_axis(im, axes.items[i], rank);
    int64_t *items = NEW_ARRAY(im->arena, int64_t, MAX_RANK);
    int count = 0;
    for (int axis = 0; axis < rank; axis++)
        if (named >> axis & 1)
            items[count++] = axis;
    return (Ints){count, items};
}

const char *import_count_name(Importer *im) {
    return arena_printf(im->arena, "found%d", ++im->attempt->scope->driver->counts);
}
