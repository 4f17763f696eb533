/* QuantizeLinear and DequantizeLinear. */
#include "compiler/export/exporter.h"
#include "passes/quantize/portable.h"

#include <math.h>

float export_scale(const Value *v) {
    float largest = 0;
    for (int c = 0; c < v->type.quant->count; c++)
        largest = fmaxf(largest, v->type.quant->scale[c]);
    return largest;
}

bool export_is_evened(const Value *v) {
    const Quant *quant = v->type.quant;
    if (!quant || quant->count == 1 || value_constant(v))
        return false;
    for (int c = 1; c < quant->count; c++)
        if (quant->zero_point[c] != quant->zero_point[0])
            return false;
    return true;
}

Term *export_evening(Exporter *e, Term *x, const Value *v, Order order, bool undo) {
    const Quant *quant = v->type.quant;
    Tensor factors = {ELEM_F32, order.rank, .data = NEW_ARRAY(e->arena, float, quant->count)};
    for (int i = 0; i < order.rank; i++)
        factors.shape[i] = order.axis[i] == order.rank - 1 ? quant->count : 1;
    float largest = export_scale(v);
    for (int c = 0; c < quant->count; c++)
        ((float *)factors.data)[c] = undo ? quant->scale[c] / largest : largest / quant->scale[c];
    return EMIT(e, "Mul", x, term_constant(e->arena, factors));
}

static Tensor parameters(Exporter *e, Elem elem, int64_t count) {
    return tensor_create(e->arena, elem, count > 1, &count);
}

static Term *scales(Exporter *e, const Quant *quant) {
    return quant->count > 1 ? emit_floats(e, (Floats){quant->count, quant->scale})
                            : emit_float(e, quant->scale[0]);
}

static Term *activation_zero_points(Exporter *e, const Quant *quant) {
    Tensor t = parameters(e, e->symmetric ? ELEM_I8 : ELEM_U8, quant->count);
    for (int c = 0; c < quant->count; c++)
        if (!e->symmetric)
            tensor_set_int(&t, c, quant->zero_point[c]);
        else if (quant->zero_point[c] != SYMMETRIC_ZERO_POINT)
            export_refuse(e, "the model's own zero points with --symmetric");
    return term_constant(e->arena, t);
}

static Term *convert(Exporter *e, const char *op, Term *x, Term *scale, Term *zero_point,
                     int64_t axis) {
    Term *y = EMIT(e, op, x, scale, zero_point);
    return scale->constant.rank ? with_int(y, "axis", axis) : y;
}

Term *export_rounded(Exporter *e, Term *term, const Quant *quant, int64_t axis) {
    Term *scale = scales(e, quant), *zero_point = activation_zero_points(e, quant);
    term = convert(e, "QuantizeLinear", term, scale, zero_point, axis);
    return convert(e, "DequantizeLinear", term, scale, zero_point, axis);
}

Term *export_rounded_like(Exporter *e, Term *term, const Value *v, Order order) {
    const Quant *quant = v->type.quant;
    if (!quant)
        return term;
    if (!export_is_evened(v))
        return export_rounded(e, term, quant, order_place(order, order.rank - 1));
    return export_rounded(e, term, &(Quant){1, &(float){export_scale(v)}, quant->zero_point}, 0);
}

Term *export_dequantized(Exporter *e, Term *stored, const Quant *quant, int64_t axis) {
    Tensor t = stored->constant;
    Term *zero_point = t.elem == ELEM_U8
                           ? activation_zero_points(e, quant)
                           : term_constant(e->arena, parameters(e, t.elem, quant->count));
    if (t.elem == ELEM_U8 && e->symmetric) {
        Tensor centred = tensor_create(e->arena, ELEM_I8, t.rank, t.shape);
        for (int64_t i = 0, count = tensor_elements(&t); i < count; i++)
            tensor_set_int(&centred, i, tensor_get_int(&t, i) - SYMMETRIC_ZERO_POINT);
        stored = term_constant(e->arena, centred);
    }
    return convert(e, "DequantizeLinear", stored, scales(e, quant), zero_point, axis);
}
