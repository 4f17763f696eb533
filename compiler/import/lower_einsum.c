/* Einsum, as transposes, sums and matrix products. */
#include "compiler/import/lower.h"

#include <ctype.h>
#include <string.h>

/* A value with a letter for each axis. Digits stand for the axes of an ellipsis. */
typedef struct {
    Value *value;
    const char *labels;
} Term;

static const char ellipsis_labels[MAX_RANK + 1] = "01234567";

static bool has(const char *labels, char label) {
    return strchr(labels, label);
}

/* Those of `labels` that are in `others`, or with `!inside` those that are not. */
static const char *filter(Importer *im, const char *labels, const char *others, bool inside) {
    char *kept = arena_strdup(im->arena, labels), *end = kept;
    for (; *labels; labels++)
        if (has(others, *labels) == inside)
            *end++ = *labels;
    *end = '\0';
    return kept;
}

static const char *join(Importer *im, const char *a, const char *b, const char *c) {
    return arena_printf(im->arena, "%s%s%s", a, b, c);
}

static Ints axes_of(Importer *im, Term t, const char *labels) {
    int count = (int)strlen(labels);
    int64_t *axes = NEW_ARRAY(im->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        const char *found = strchr(t.labels, labels[i]);
        if (!found)
            import_fail(im, "no operand has the label '%c'", labels[i]);
        axes[i] = found - t.labels;
    }
    return (Ints){count, axes};
}

static Value *arranged(Importer *im, Term t, const char *labels) {
    return lower_transpose(im, t.value, axes_of(im, t, labels));
}

static Term summed_to(Importer *im, Term t, const char *needed) {
    Ints axes = axes_of(im, t, filter(im, t.labels, needed, false));
    return (Term){lower_reduce(im, OP_REDUCE_SUM, t.value, axes, false),
                  filter(im, t.labels, needed, true)};
}

/* A repeated label takes the diagonal. */
static Term without_repeats(Importer *im, Term t) {
    for (int i = 0, rank = t.value->type.rank; i < rank; i++) {
        const char *again = strchr(t.labels + i + 1, t.labels[i]);
        if (!again)
            continue;
        int j = (int)(again - t.labels);
        Dim extent = t.value->type.dim[i];
        if (!dim_is_constant(extent) || !dim_equal(extent, t.value->type.dim[j]))
            import_refuse(im, "a repeated label needs equal, fixed extents");
        Value *v = lower_flatten(im, lower_move_axis(im, t.value, j, i + 1), i, i + 2);
        v = lower_take(im, v, i, dim_of(0), extent, extent.value + 1);
        return without_repeats(
            im, (Term){v, arena_printf(im->arena, "%.*s%s", j, t.labels, again + 1)});
    }
    return t;
}

/* [shared..., rows, columns], the last two merged from their labels. */
static Value *as_matrices(Importer *im, Term t, const char *shared, const char *rows,
                          const char *columns) {
    int first = (int)strlen(shared);
    Value *v = arranged(im, t, join(im, shared, rows, columns));
    v = lower_flatten(im, v, first, first + (int)strlen(rows));
    return lower_flatten(im, v, first + 1, v->type.rank);
}

static void push_extents(Importer *im, Type *shape, Term t, const char *labels) {
    Ints axes = axes_of(im, t, labels);
    for (int i = 0; i < axes.count; i++)
        lower_push(im, shape, t.value->type.dim[axes.items[i]]);
}

static Term contract(Importer *im, Term a, Term b, const char *needed) {
    a = summed_to(im, a, join(im, needed, b.labels, ""));
    b = summed_to(im, b, join(im, needed, a.labels, ""));
    const char *both = filter(im, a.labels, b.labels, true);
    const char *shared = filter(im, both, needed, true), *summed = filter(im, both, needed, false);
    const char *rows = filter(im, a.labels, both, false),
               *columns = filter(im, b.labels, both, false);
    Value *y = lower_matmul(im, as_matrices(im, a, shared, rows, summed),
                            as_matrices(im, b, shared, columns, summed), false, true);
    Type shape = y->type;
    shape.rank -= 2;
    push_extents(im, &shape, a, rows);
    push_extents(im, &shape, b, columns);
    return (Term){lower_reshape(im, y, type_shape(&shape)), join(im, shared, rows, columns)};
}

/* Drops spaces, and replaces an ellipsis with `dots`. */
static const char *expand(Importer *im, const char *text, const char *dots) {
    text = filter(im, text, " ", false);
    const char *ellipsis = strstr(text, "...");
    for (const char *c = text; *c; c++)
        if (!isalpha((unsigned char)*c) && !(ellipsis && c >= ellipsis && c < ellipsis + 3))
            import_fail(im, "its equation has a stray '%c'", *c);
    return ellipsis ? arena_printf(im->arena, "%.*s%s%s", (int)(ellipsis - text), text, dots,
                                   ellipsis + 3)
                    : text;
}

static Term read_term(Importer *im, const char *text, Value *value) {
    int rank = value->type.rank, unnamed = text ? rank - (int)strlen(expand(im, text, "")) : -1;
    const char *labels =
        unnamed >= 0 ? expand(im, text, ellipsis_labels + MAX_RANK - unnamed) : NULL;
    if (!labels || (int)strlen(labels) != rank)
        import_fail(im, "its equation does not fit the operand %s",
                    type_text(im->arena, &value->type));
    return (Term){value, labels};
}

/* Without "->", the result has the labels that appear once, in alphabetical order. */
static const char *result_labels(Importer *im, const char *text, const char *all) {
    const char *labels = filter(im, ellipsis_labels, all, true);
    if (text)
        return expand(im, text, labels);
    for (int c = 'A'; c <= 'z'; c++)
        if (strchr(all, c) && strchr(all, c) == strrchr(all, c))
            labels = arena_printf(im->arena, "%s%c", labels, c);
    return labels;
}

Value *lower_einsum(Importer *im, const char *equation, Values operands) {
    enum { MAX_OPERANDS = 32 };
    if (operands.count < 1 || operands.count > MAX_OPERANDS)
        import_refuse(im, "it must have from 1 to %d operands", MAX_OPERANDS);
    char *rest = arena_strdup(im->arena, equation), *arrow = strstr(rest, "->");
    if (arrow)
        *arrow = '\0';
    Term terms[MAX_OPERANDS];
    const char *all = "";
    for (int i = 0; i < operands.count; i++) {
        terms[i] = read_term(im, strsep(&rest, ","), operands.items[i]);
        all = join(im, all, terms[i].labels, "");
    }
    if (rest)
        import_fail(im, "its equation has more terms than it has operands");
    const char *result = result_labels(im, arrow ? arrow + 2 : NULL, all);
    Term sum = without_repeats(im, terms[0]);
    const char *later = all + strlen(terms[0].labels);
    for (int i = 1; i < operands.count; i++) {
        later += strlen(terms[i].labels);
        sum = contract(im, sum, without_repeats(im, terms[i]), join(im, result, later, ""));
    }
    return arranged(im, summed_to(im, sum, result), result);
}
