#include "tests/support/trial.h"

#include <math.h>

Trial trial_begin(Fixture *t) {
    fixture_reset(t);
    return (Trial){t, t->g};
}

void trial_check(Trial *r, Value *v) {
    assert_ok(r->t, v);
    for (int i = 0; i < v->def->out_count; i++) {
        Value *result = v->def->out[i];
        build_output(r->g, arena_printf(r->t->arena, "y%d", i),
                     result->type.quant ? BUILD(r->g, OP_DEQUANTIZE, NULL, result) : result);
    }
    assert_kernels_match(r->t, r->inputs.items);
}

bool random_chance(Fixture *t, int one_in) {
    return random_int(t, 1, one_in) == 1;
}

Shape random_shape(Fixture *t, int rank, int64_t elements, bool may_be_empty) {
    Shape shape = {rank};
    for (int i = 0, first = (int)random_int(t, 0, MAX_RANK); i < rank; i++) {
        double share = i == rank - 1 ? random_float(t, 0.5f, 1) : random_float(t, 0, 0.7f);
        int64_t extent = random_chance(t, 6) ? 1 : (int64_t)pow((double)elements, share);
        shape.extents[(first + i) % rank] = extent;
        elements /= extent;
    }
    if (rank && may_be_empty && random_chance(t, 12))
        shape.extents[random_int(t, 0, rank - 1)] = 0;
    return shape;
}

Elem random_elem(Fixture *t) {
    return random_chance(t, 2) ? ELEM_F32 : (Elem)random_int(t, ELEM_I32, ELEM_I8);
}

Dims trial_dims(Trial *r, const int64_t *values, int count) {
    Dim *dims = NEW_ARRAY(r->t->arena, Dim, count);
    for (int i = 0; i < count; i++)
        dims[i] = dim_of(values[i]);
    return (Dims){count, dims};
}

Value *trial_tensor(Trial *r, Tensor tensor) {
    LIST_PUSH(r->t->arena, &r->inputs, tensor);
    return input_like(r->t, arena_printf(r->t->arena, "x%d", r->inputs.count), &tensor);
}

Value *trial_input(Trial *r, Elem elem, Ints shape) {
    return trial_tensor(r, random_tensor(r->t, elem, shape));
}

static const Quant *random_scales(Fixture *t, const Type *type) {
    int64_t channels = type->rank ? type->dim[type->rank - 1].value : 0;
    if (type->elem != ELEM_F32 || random_chance(t, 3))
        return NULL;
    return random_quant(t, channels && !random_chance(t, 3) ? (int)channels : 1);
}

Value *trial_any_input(Trial *r, Elem elem, Ints shape) {
    Value *x = trial_input(r, elem, shape);
    const Quant *quant = random_scales(r->t, &x->type);
    return quant ? build_quantize(r->g, x, quant) : x;
}

Value *trial_real_input(Trial *r, Ints shape) {
    return trial_any_input(r, ELEM_F32, shape);
}

static Value *give_scales(Trial *r, Value *v, const Quant *quant) {
    v->def->quant = quant;
    assert_ok(r->t, node_infer(v->def));
    return v;
}

Value *trial_quantize_result(Trial *r, Value *v) {
    assert_ok(r->t, v);
    return v->def->desc->quant == QUANT_FLOAT ? v
                                              : give_scales(r, v, random_scales(r->t, &v->type));
}

Value *trial_keep_scales(Trial *r, Value *v) {
    assert_ok(r->t, v);
    Node *n = v->def;
    const Quant *from = n->in[0]->type.quant;
    if (!from || from->count == 1)
        return give_scales(r, v, from);
    int channels = v->type.rank ? (int)v->type.dim[v->type.rank - 1].value : 0;
    int *source = NEW_ARRAY(r->t->arena, int, channels);
    if (!channels || !n->desc->channel_map || !n->desc->channel_map(n, source))
        return give_scales(r, v, give_scales(r, n->in[0], random_quant(r->t, 1))->type.quant);
    float *scale = NEW_ARRAY(r->t->arena, float, channels);
    uint8_t *zero_point = NEW_ARRAY(r->t->arena, uint8_t, channels);
    for (int c = 0; c < channels; c++) {
        scale[c] = from->scale[source[c]];
        zero_point[c] = from->zero_point[source[c]];
    }
    return give_scales(
        r, v, arena_copy(r->t->arena, &(Quant){channels, scale, zero_point}, sizeof(Quant)));
}
