#include "codegen/exprs.h"

#include <assert.h>
#include <inttypes.h>

static QccDim add_row(Exprs *exprs, QccExpr row) {
    const char *key =
        row.name ? arena_printf(exprs->arena, "%d %s", row.kind, row.name)
                 : arena_printf(exprs->arena, "%d %" PRId64 " %" PRId64, row.kind, row.a, row.b);
    const QccDim *known = map_get(&exprs->known, key);
    if (known)
        return *known;
    QccDim dim = QCC_EXPR(exprs->rows.count);
    LIST_PUSH(exprs->arena, &exprs->rows, row);
    map_put(exprs->arena, &exprs->known, key, arena_copy(exprs->arena, &dim, sizeof dim));
    return dim;
}

static QccDim add_number(Exprs *exprs, int64_t value) {
    return value >= 0 ? value : add_row(exprs, (QccExpr){QCC_EXPR_NUMBER, value});
}

static QccDim add_atom(Exprs *exprs, const DimAtom *atom) {
    static const QccExprKind kinds[] = {[DIM_SYMBOL] = QCC_EXPR_SYMBOL,
                                        [DIM_COUNT] = QCC_EXPR_COUNT,
                                        [DIM_DIV] = QCC_EXPR_DIV,
                                        [DIM_MIN] = QCC_EXPR_MIN,
                                        [DIM_MAX] = QCC_EXPR_MAX};
    /* Apart, so that the order of rows does not depend on the C compiler. */
    QccDim a = exprs_add(exprs, atom->a);
    QccDim b = exprs_add(exprs, atom->b);
    return add_row(exprs, (QccExpr){kinds[atom->kind], a, b, atom->name});
}

static QccDim add_term(Exprs *exprs, const DimTerm *term) {
    QccDim product = add_number(exprs, term->coefficient);
    for (int i = 0; i < term->factor_count; i++) {
        QccDim factor = add_atom(exprs, term->factors[i]);
        product = product == 1 ? factor : add_row(exprs, (QccExpr){QCC_EXPR_MUL, product, factor});
    }
    return product;
}

static QccDim add_sum(Exprs *exprs, QccDim a, QccDim b) {
    if (a == 0 || b == 0)
        return a == 0 ? b : a;
    return add_row(exprs, (QccExpr){QCC_EXPR_ADD, a, b});
}

QccDim exprs_add(Exprs *exprs, Dim d) {
    assert(dim_is_valid(d));
    QccDim sum = 0;
    for (int i = 0; d.poly && i < d.poly->term_count; i++)
        sum = add_sum(exprs, sum, add_term(exprs, &d.poly->terms[i]));
    return add_sum(exprs, sum, add_number(exprs, d.value));
}
