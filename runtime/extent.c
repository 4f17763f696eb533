#include "runtime/extent.h"

#include <inttypes.h>
#include <stdio.h>

/* On failure the result is the nearest that exists, which keeps bounds true. */
static bool apply(QccExprKind kind, int64_t a, int64_t b, int64_t *result) {
    bool fits = true, negative = (a < 0) != (b < 0);
    switch (kind) {
    case QCC_EXPR_ADD:
        fits = !__builtin_add_overflow(a, b, result);
        negative = a < 0;
        break;
    case QCC_EXPR_MUL:
        fits = !__builtin_mul_overflow(a, b, result);
        break;
    case QCC_EXPR_DIV:
        fits = b != 0 && (a != INT64_MIN || b != -1);
        if (fits)
            *result = a / b - (a % b != 0 && negative);
        break;
    default:
        *result = kind == QCC_EXPR_MIN ? qcc_min(a, b) : qcc_max(a, b);
    }
    if (!fits)
        *result = negative ? INT64_MIN : INT64_MAX;
    return fits;
}

/* Each operation has its extremes at the operands' ends, or where a divisor is 1 or -1. */
static void find_bounds(QccExprKind kind, QccExtent a, QccExtent b, QccExtent *e) {
    const int64_t rights[] = {b.low, b.high, 1, -1};
    e->low = INT64_MAX;
    e->high = INT64_MIN;
    for (int i = 0; i < 8; i++) {
        int64_t right = rights[i / 2], corner;
        if (right < b.low || right > b.high || (kind == QCC_EXPR_DIV && right == 0))
            continue;
        apply(kind, i % 2 ? a.low : a.high, right, &corner);
        e->low = qcc_min(e->low, corner);
        e->high = qcc_max(e->high, corner);
    }
    if (e->low > e->high)
        e->low = e->high = 0;
}

static QccExtent combine(QccExprKind kind, QccExtent a, QccExtent b) {
    QccExtent e = {.late = a.late || b.late};
    e.invalid = !apply(kind, a.value, b.value, &e.value) || a.invalid || b.invalid;
    e.low = e.high = e.value = e.invalid ? 0 : e.value;
    if (e.late)
        find_bounds(kind, a, b, &e);
    return e;
}

static QccExtent evaluate(const QccExpr *expr, const QccExtent *extents, QccExtent old) {
    if (expr->kind == QCC_EXPR_SYMBOL || expr->kind == QCC_EXPR_NUMBER) {
        int64_t value = old.given ? old.value : expr->a;
        return (QccExtent){value, value, value, .given = old.given};
    }
    QccExtent a = qcc_extent(extents, expr->a);
    if (expr->kind != QCC_EXPR_COUNT)
        return combine(expr->kind, a, qcc_extent(extents, expr->b));
    return (QccExtent){.value = old.given ? old.value : a.value,
                       .high = qcc_max(a.high, 0),
                       .invalid = a.invalid,
                       .late = true,
                       .given = old.given};
}

void qcc_extents_evaluate(const QccProgram *program, QccExtent *extents) {
    for (int i = 0; i < program->expr_count; i++)
        extents[i] = evaluate(&program->exprs[i], extents, extents[i]);
}

bool qcc_any_late(const QccExtent *extents, const QccDim *dims, int count) {
    for (int i = 0; dims && i < count; i++)
        if (qcc_extent(extents, dims[i]).late)
            return true;
    return false;
}

static int64_t count_elements(int rank, const int64_t *shape) {
    /* Zeros are skipped so that no partial product overflows either. */
    int64_t product = 1;
    bool empty = false;
    for (int i = 0; i < rank; i++) {
        if (shape[i] < 0 || __builtin_mul_overflow(product, qcc_max(shape[i], 1), &product) ||
            product > QCC_MAX_ELEMENTS)
            return -1;
        empty |= shape[i] == 0;
    }
    return empty ? 0 : product;
}

int64_t qcc_shape_now(const QccExtent *extents, const QccTensorDesc *t, int64_t *shape) {
    for (int i = 0; i < t->rank; i++) {
        QccExtent e = qcc_extent(extents, t->shape[i]);
        shape[i] = e.invalid ? -1 : e.value;
    }
    return count_elements(t->rank, shape);
}

int64_t qcc_shape_bound(const QccExtent *extents, const QccTensorDesc *t, int64_t *shape) {
    for (int i = 0; i < t->rank; i++)
        shape[i] = qcc_max(qcc_extent(extents, t->shape[i]).high, 0);
    return count_elements(t->rank, shape);
}

QccShapeText qcc_shape_text(int rank, const int64_t *shape) {
    QccShapeText s = {"["};
    size_t used = 1;
    for (int i = 0; i < rank && i < QCC_MAX_RANK; i++)
        used += (size_t)snprintf(s.text + used, sizeof s.text - used, "%s%" PRId64, i ? ", " : "",
                                 shape[i]);
    s.text[used] = ']';
    return s;
}
