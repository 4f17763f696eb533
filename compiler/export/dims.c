/* Symbolic dimensions, as arithmetic on the shapes of terms. */
#include "compiler/export/exporter.h"

void export_learn_dims(Exporter *e, const Value *v) {
    Form form = e->forms[v->id].items[0];
    for (int i = 0; i < v->type.rank; i++) {
        const DimAtom *atom = dim_as_atom(v->type.dim[i]);
        if (!atom || atom->kind > DIM_COUNT || map_get(&e->dims, atom->text))
            continue;
        int64_t place = order_place(form.order, i);
        map_put(e->arena, &e->dims, atom->text,
                emit_slice(e, EMIT(e, "Shape", form.term), 0, place, place + 1));
    }
}

static Term *atom_term(Exporter *e, const DimAtom *atom) {
    Term *term = map_get(&e->dims, atom->text);
    if (term)
        return term;
    if (atom->kind == DIM_SYMBOL || atom->kind == DIM_COUNT) {
        export_refuse(e, arena_printf(e->arena, "the extent %s, which no tensor has", atom->name));
        return emit_ints(e, INTS(0));
    }
    Term *a = export_dim(e, atom->a), *b = export_dim(e, atom->b);
    /* Div rounds toward zero, and ONNX Runtime turns 1 / b * c into c / b even for integers. */
    if (atom->kind == DIM_DIV &&
        (dim_low(atom->a) < 0 || dim_low(atom->b) < 0 || dim_is(atom->a, 1)))
        a = EMIT(e, "Sub", a, EMIT(e, "Mod", a, b));
    term = EMIT(e, atom->kind == DIM_DIV ? "Div" : atom->kind == DIM_MIN ? "Min" : "Max", a, b);
    map_put(e->arena, &e->dims, atom->text, term);
    return term;
}

static Term *joined(Exporter *e, const char *op, Term *so_far, Term *next) {
    return so_far ? EMIT(e, op, so_far, next) : next;
}

Term *export_dim(Exporter *e, Dim d) {
    if (dim_is_constant(d))
        return emit_ints(e, INTS(d.value));
    const char *text = dim_text(e->arena, d);
    Term *sum = map_get(&e->dims, text);
    if (sum)
        return sum;
    sum = d.value ? emit_ints(e, INTS(d.value)) : NULL;
    for (int i = 0; i < d.poly->term_count; i++) {
        const DimTerm *part = &d.poly->terms[i];
        Term *product = part->coefficient != 1 ? emit_ints(e, INTS(part->coefficient)) : NULL;
        for (int k = 0; k < part->factor_count; k++)
            product = joined(e, "Mul", product, atom_term(e, part->factors[k]));
        sum = joined(e, "Add", sum, product);
    }
    map_put(e->arena, &e->dims, text, sum);
    return sum;
}

Term *export_dims(Exporter *e, Dims dims) {
    int64_t *values = NEW_ARRAY(e->arena, int64_t, dims.count);
    Term **parts = NEW_ARRAY(e->arena, Term *, dims.count);
    bool constant = true;
    for (int i = 0; i < dims.count; i++) {
        values[i] = dims.items[i].value;
        parts[i] = export_dim(e, dims.items[i]);
        constant = constant && dim_is_constant(dims.items[i]);
    }
    if (constant)
        return emit_ints(e, (Ints){dims.count, values});
    return dims.count == 1 ? parts[0] : with_int(emit(e, "Concat", dims.count, parts), "axis", 0);
}

Term *export_per_axis(Exporter *e, Dims dims) {
    Dim ordered[MAX_RANK];
    for (int i = 0; i < dims.count; i++)
        ordered[i] = dims.items[e->order.axis[i]];
    return export_dims(e, (Dims){dims.count, ordered});
}

Term *export_range(Exporter *e, Dim count) {
    return EMIT(e, "Range", emit_scalar(e, ELEM_I64, 0), EMIT(e, "Squeeze", export_dim(e, count)),
                emit_scalar(e, ELEM_I64, 1));
}
