/* The terms of values, in the orders that their readers want. */
#include "compiler/export/exporter.h"

#include <string.h>

Order order_plain(int rank) {
    Order order = {rank};
    for (int i = 0; i < rank; i++)
        order.axis[i] = i;
    return order;
}

int64_t order_place(Order order, int64_t axis) {
    int place = 0;
    while (place < order.rank - 1 && order.axis[place] != axis)
        place++;
    return place;
}

static bool order_equal(Order a, Order b) {
    return a.rank == b.rank && !memcmp(a.axis, b.axis, (size_t)a.rank * sizeof *a.axis);
}

/* With axes of extent 1 in front. */
static Form with_rank(Exporter *e, Form form, int rank) {
    int added = rank - form.order.rank;
    Form wide = {form.term, order_plain(rank)};
    if (!added)
        return form;
    for (int i = added; i < rank; i++)
        wide.order.axis[i] = form.order.axis[i - added] + added;
    if (form.term->kind != TERM_CONSTANT) {
        wide.term = EMIT(e, "Unsqueeze", form.term, emit_ints(e, (Ints){added, wide.order.axis}));
        return wide;
    }
    Tensor t = form.term->constant;
    t.rank = rank;
    for (int i = 0; i < rank; i++)
        t.shape[i] = i < added ? 1 : form.term->constant.shape[i - added];
    wide.term = term_constant(e->arena, t);
    return wide;
}

static Term *rearranged(Exporter *e, Form form, Order order) {
    int64_t perm[MAX_RANK];
    form = with_rank(e, form, order.rank);
    for (int i = 0; i < order.rank; i++)
        perm[i] = order_place(form.order, order.axis[i]);
    return emit_transpose(e, form.term, (Ints){order.rank, perm});
}

/* Runtimes take an operator for INT8 only if a DequantizeLinear comes right before it. */
static Term *new_form(Exporter *e, const Value *v, Order order) {
    const Tensor *t = value_constant(v);
    if (!t || !t->quant)
        return export_rounded_like(e, rearranged(e, e->forms[v->id].items[0], order), v, order);
    Form stored = {term_constant(e->arena, *t), order_plain(t->rank)};
    int axis = t->elem == ELEM_I8 ? order.rank - t->rank : order.rank - 1;
    return export_dequantized(e, rearranged(e, stored, order), t->quant, order_place(order, axis));
}

/* Broadcasting does the rest for a scalar, and in the plain order. */
static Order order_for(const Value *v, Order order) {
    bool own = !v->type.rank || order_equal(order, order_plain(order.rank));
    return own ? order_plain(v->type.rank) : order;
}

Term *export_held_operand(Exporter *e, int index, Order order) {
    const Value *v = e->node->in[index];
    order = order_for(v, order);
    Forms *forms = &e->forms[v->id];
    for (int i = 0; i < forms->count; i++)
        if (order_equal(forms->items[i].order, order))
            return forms->items[i].term;
    Form form = {new_form(e, v, order), order};
    LIST_PUSH(e->arena, forms, form);
    return form.term;
}

Term *export_operand_as(Exporter *e, int index, Order order) {
    const Value *v = e->node->in[index];
    Term *x = v ? export_held_operand(e, index, order) : NULL;
    return v && export_is_evened(v) ? export_evening(e, x, v, order_for(v, order), true) : x;
}

Term *export_operand(Exporter *e, int index) {
    return export_operand_as(e, index, e->order);
}

Term *export_plain_operand(Exporter *e, int index) {
    return export_operand_as(e, index, order_plain(0));
}

void export_held_result(Exporter *e, int index, Term *term, Order order) {
    const Value *v = e->node->out[index];
    Form form = {export_rounded_like(e, term, v, order), order};
    LIST_PUSH(e->arena, &e->forms[v->id], form);
}

void export_result_as(Exporter *e, int index, Term *term, Order order) {
    const Value *v = e->node->out[index];
    export_held_result(
        e, index, export_is_evened(v) ? export_evening(e, term, v, order, false) : term, order);
}

void export_result(Exporter *e, Term *term) {
    export_result_as(e, 0, term, e->order);
}

void export_plain_result(Exporter *e, int index, Term *term) {
    export_result_as(e, index, term, order_plain(e->node->out[index]->type.rank));
}
