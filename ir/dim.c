#include "ir/dim.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TERMS = 64, MAX_TEXT = 8192 };

static const DimPoly invalid_poly;
static const Dim invalid = {0, &invalid_poly};

static int term_count(Dim d) {
    return d.poly ? d.poly->term_count : 0;
}

/* The constant counts as one more term, the last. */
static DimTerm term_at(Dim d, int i) {
    return i < term_count(d) ? d.poly->terms[i] : (DimTerm){.coefficient = d.value};
}

static int compare_atoms(const void *a, const void *b) {
    return strcmp((*(const DimAtom *const *)a)->text, (*(const DimAtom *const *)b)->text);
}

static int compare_terms(const void *left, const void *right) {
    const DimTerm *a = left, *b = right;
    int order = b->factor_count - a->factor_count;
    for (int i = 0; !order && i < a->factor_count; i++)
        order = compare_atoms(&a->factors[i], &b->factors[i]);
    return order;
}

/* Sorts and merges `terms` in place. */
static Dim from_terms(Arena *arena, DimTerm *terms, int count) {
    qsort(terms, (size_t)count, sizeof *terms, compare_terms);
    Dim d = dim_of(0);
    int kept = 0;
    for (int i = 0; i < count;) {
        DimTerm sum = terms[i];
        for (i++; i < count && compare_terms(&sum, &terms[i]) == 0; i++)
            if (__builtin_add_overflow(sum.coefficient, terms[i].coefficient, &sum.coefficient))
                return invalid;
        if (!sum.factor_count)
            d.value = sum.coefficient;
        else if (sum.coefficient)
            terms[kept++] = sum;
    }
    if (kept > MAX_TERMS)
        return invalid;
    if (kept)
        d.poly = arena_copy(arena, &(DimPoly){kept, terms}, sizeof(DimPoly));
    return d;
}

static Dim from_atom(Arena *arena, DimAtom atom) {
    if (!dim_is_valid(atom.a) || !dim_is_valid(atom.b) || strlen(atom.text) > MAX_TEXT)
        return invalid;
    DimTerm *term = NEW(arena, DimTerm);
    *term = (DimTerm){1, 1, {arena_copy(arena, &atom, sizeof atom)}};
    return from_terms(arena, term, 1);
}

static Dim from_call(Arena *arena, DimAtomKind kind, Dim a, Dim b, int64_t low, int64_t high) {
    static const char *const names[] = {[DIM_DIV] = "div", [DIM_MIN] = "min", [DIM_MAX] = "max"};
    const char *text =
        arena_printf(arena, "%s(%s, %s)", names[kind], dim_text(arena, a), dim_text(arena, b));
    return from_atom(arena, (DimAtom){kind, NULL, text, a, b, low, high});
}

static const char *identifier(Arena *arena, const char *name) {
    bool needs_prefix = !*name || (*name >= '0' && *name <= '9');
    char *clean = arena_printf(arena, "%s%.200s", needs_prefix ? "_" : "", name);
    for (char *c = clean; *c; c++)
        if (!((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z') && !(*c >= '0' && *c <= '9'))
            *c = '_';
    return clean;
}

Dim dim_symbol(Arena *arena, const char *name) {
    name = identifier(arena, name);
    return from_atom(arena, (DimAtom){DIM_SYMBOL, name, name, .low = 1, .high = DIM_LIMIT});
}

Dim dim_count(Arena *arena, const char *name, Dim bound) {
    name = identifier(arena, name);
    const char *text = arena_printf(arena, "count(%s, %s)", name, dim_text(arena, bound));
    return from_atom(arena, (DimAtom){DIM_COUNT, name, text, bound, .high = dim_high(bound)});
}

const DimAtom *dim_as_atom(Dim d) {
    DimTerm t = term_at(d, 0);
    bool alone = term_count(d) == 1 && !d.value && t.coefficient == 1 && t.factor_count == 1;
    return alone ? t.factors[0] : NULL;
}

bool dim_is_valid(Dim d) {
    return d.poly != &invalid_poly;
}

Dim dim_add(Arena *arena, Dim a, Dim b) {
    if (!dim_is_valid(a) || !dim_is_valid(b) || __builtin_add_overflow(a.value, b.value, &a.value))
        return invalid;
    if (!a.poly || !b.poly)
        return (Dim){a.value, a.poly ? a.poly : b.poly};
    int count = 0;
    DimTerm *terms = NEW_ARRAY(arena, DimTerm, term_count(a) + term_count(b) + 1);
    for (int i = 0; i <= term_count(a); i++)
        terms[count++] = term_at(a, i);
    for (int i = 0; i < term_count(b); i++)
        terms[count++] = term_at(b, i);
    return from_terms(arena, terms, count);
}

Dim dim_sub(Arena *arena, Dim a, Dim b) {
    return dim_add(arena, a, dim_mul(arena, b, dim_of(-1)));
}

static bool multiply_terms(DimTerm a, DimTerm b, DimTerm *product) {
    if (a.factor_count + b.factor_count > DIM_MAX_FACTORS ||
        __builtin_mul_overflow(a.coefficient, b.coefficient, &a.coefficient))
        return false;
    for (int i = 0; i < b.factor_count; i++)
        a.factors[a.factor_count++] = b.factors[i];
    qsort(a.factors, (size_t)a.factor_count, sizeof(const DimAtom *), compare_atoms);
    *product = a;
    return true;
}

Dim dim_mul(Arena *arena, Dim a, Dim b) {
    if (!dim_is_valid(a) || !dim_is_valid(b))
        return invalid;
    if (!a.poly && !b.poly)
        return __builtin_mul_overflow(a.value, b.value, &a.value) ? invalid : a;
    if (dim_is(a, 1) || dim_is(b, 1))
        return dim_is(a, 1) ? b : a;
    int count = 0;
    DimTerm *terms = NEW_ARRAY(arena, DimTerm, (term_count(a) + 1) * (term_count(b) + 1));
    for (int i = 0; i <= term_count(a); i++)
        for (int j = 0; j <= term_count(b); j++)
            if (!multiply_terms(term_at(a, i), term_at(b, j), &terms[count++]))
                return invalid;
    return from_terms(arena, terms, count);
}

static int64_t floor_div(int64_t a, int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static bool divide_terms(DimTerm a, DimTerm b, DimTerm *quotient) {
    if (a.coefficient == INT64_MIN || a.coefficient % b.coefficient)
        return false;
    *quotient = (DimTerm){.coefficient = a.coefficient / b.coefficient};
    int matched = 0;
    for (int i = 0; i < a.factor_count; i++)
        if (matched < b.factor_count && compare_atoms(&a.factors[i], &b.factors[matched]) == 0)
            matched++;
        else
            quotient->factors[quotient->factor_count++] = a.factors[i];
    return matched == b.factor_count;
}

/* Polynomial long division, which succeeds only without a remainder. */
static bool divide_exactly(Arena *arena, Dim a, Dim b, Dim *quotient) {
    *quotient = dim_of(0);
    for (int round = 0; round <= MAX_TERMS && dim_is_valid(a); round++) {
        if (dim_is(a, 0))
            return true;
        DimTerm *term = NEW(arena, DimTerm);
        if (!divide_terms(term_at(a, 0), term_at(b, 0), term))
            return false;
        Dim part = from_terms(arena, term, 1);
        *quotient = dim_add(arena, *quotient, part);
        a = dim_sub(arena, a, dim_mul(arena, part, b));
    }
    return false;
}

static int64_t gcd(int64_t a, int64_t b) {
    return b ? gcd(b, a % b) : a;
}

/* For 0 <= rest.value < divisor, and no coefficient that the divisor divides. */
static Dim divide_rest(Arena *arena, Dim rest, int64_t divisor) {
    int64_t common = divisor;
    for (int i = 0; i < term_count(rest); i++)
        common = gcd(common, llabs(rest.poly->terms[i].coefficient % divisor));
    Dim reduced;
    if (common > 1 && divide_exactly(arena, (Dim){0, rest.poly}, dim_of(common), &reduced))
        return dim_div(arena, (Dim){rest.value / common, reduced.poly}, dim_of(divisor / common));
    /* div(div(x, m) + c, n) = div(x + c*m, m*n) keeps a stack of strided layers flat. */
    const DimAtom *inner = dim_as_atom((Dim){0, rest.poly});
    if (inner && inner->kind == DIM_DIV && dim_is_constant(inner->b))
        return dim_div(arena,
                       dim_add(arena, inner->a, dim_mul(arena, dim_of(rest.value), inner->b)),
                       dim_mul(arena, inner->b, dim_of(divisor)));
    int64_t low = dim_low(rest), high = dim_high(rest);
    return from_call(arena, DIM_DIV, rest, dim_of(divisor),
                     low == INT64_MIN ? low : floor_div(low, divisor),
                     high == INT64_MAX ? high : floor_div(high, divisor));
}

static Dim divide_by_positive(Arena *arena, Dim a, int64_t divisor) {
    int count = 0;
    DimTerm *terms = NEW_ARRAY(arena, DimTerm, term_count(a) + 1);
    for (int i = 0; i <= term_count(a); i++) {
        DimTerm t = term_at(a, i);
        if (t.factor_count && t.coefficient % divisor)
            continue;
        t.coefficient = floor_div(t.coefficient, divisor);
        terms[count++] = t;
    }
    Dim whole = from_terms(arena, terms, count);
    Dim rest = dim_sub(arena, a, dim_mul(arena, whole, dim_of(divisor)));
    if (!dim_is_valid(rest))
        return invalid;
    return rest.poly ? dim_add(arena, whole, divide_rest(arena, rest, divisor)) : whole;
}

Dim dim_div(Arena *arena, Dim a, Dim b) {
    if (!dim_is_valid(a) || !dim_is_valid(b) || dim_is(b, 0))
        return invalid;
    if (!b.poly && b.value < 0)
        return dim_div(arena, dim_sub(arena, dim_of(0), a), dim_sub(arena, dim_of(0), b));
    if (!b.poly)
        return a.poly ? divide_by_positive(arena, a, b.value) : dim_of(floor_div(a.value, b.value));
    Dim quotient;
    if (divide_exactly(arena, a, b, &quotient))
        return quotient;
    bool natural = dim_low(a) >= 0 && dim_low(b) >= 0;
    return from_call(arena, DIM_DIV, a, b, natural ? 0 : INT64_MIN,
                     natural ? dim_high(a) : INT64_MAX);
}

Dim dim_ceil_div(Arena *arena, Dim a, Dim b) {
    return dim_div(arena, dim_add(arena, a, dim_sub(arena, b, dim_of(1))), b);
}

Dim dim_mod(Arena *arena, Dim a, Dim b) {
    return dim_sub(arena, a, dim_mul(arena, dim_div(arena, a, b), b));
}

static bool known_at_most(Arena *arena, Dim a, Dim b) {
    return dim_high(a) <= dim_low(b) || dim_low(dim_sub(arena, b, a)) >= 0;
}

static Dim extreme(Arena *arena, DimAtomKind kind, Dim a, Dim b) {
    bool least = kind == DIM_MIN;
    if (!dim_is_valid(a) || !dim_is_valid(b))
        return invalid;
    if (known_at_most(arena, a, b))
        return least ? a : b;
    if (known_at_most(arena, b, a))
        return least ? b : a;
    int64_t low = (dim_low(a) < dim_low(b)) == least ? dim_low(a) : dim_low(b);
    int64_t high = (dim_high(a) < dim_high(b)) == least ? dim_high(a) : dim_high(b);
    bool swap = strcmp(dim_text(arena, a), dim_text(arena, b)) < 0;
    return from_call(arena, kind, swap ? b : a, swap ? a : b, low, high);
}

Dim dim_min(Arena *arena, Dim a, Dim b) {
    return extreme(arena, DIM_MIN, a, b);
}

Dim dim_max(Arena *arena, Dim a, Dim b) {
    return extreme(arena, DIM_MAX, a, b);
}

bool dim_equal(Dim a, Dim b) {
    if (a.value != b.value || term_count(a) != term_count(b) || !dim_is_valid(a) ||
        !dim_is_valid(b))
        return false;
    for (int i = 0; i < term_count(a); i++) {
        const DimTerm *s = &a.poly->terms[i], *t = &b.poly->terms[i];
        if (s->coefficient != t->coefficient || compare_terms(s, t) != 0)
            return false;
    }
    return true;
}

/* Interval arithmetic in which INT64_MIN and INT64_MAX stand for no bound. */
static int64_t bound(Dim d, bool upper) {
    int64_t none = upper ? INT64_MAX : INT64_MIN, sum = d.value;
    if (!dim_is_valid(d))
        return none;
    for (int i = 0; i < term_count(d); i++) {
        const DimTerm *t = &d.poly->terms[i];
        int64_t product = t->coefficient;
        for (int j = 0; j < t->factor_count; j++) {
            const DimAtom *atom = t->factors[j];
            int64_t end = (t->coefficient > 0) == upper ? atom->high : atom->low;
            if (end == INT64_MAX || end == INT64_MIN || (t->factor_count > 1 && atom->low < 0) ||
                __builtin_mul_overflow(product, end, &product))
                return none;
        }
        if (__builtin_add_overflow(sum, product, &sum))
            return none;
    }
    return sum;
}

int64_t dim_low(Dim d) {
    return bound(d, false);
}

int64_t dim_high(Dim d) {
    return bound(d, true);
}

static const char *term_text(Arena *arena, DimTerm t) {
    uint64_t size = t.coefficient < 0 ? -(uint64_t)t.coefficient : (uint64_t)t.coefficient;
    const char *parts[1 + DIM_MAX_FACTORS];
    int count = 0;
    if (size != 1 || !t.factor_count)
        parts[count++] = arena_printf(arena, "%" PRIu64, size);
    for (int i = 0; i < t.factor_count; i++)
        parts[count++] = t.factors[i]->text;
    return joined_text(arena, (Strings){parts, count}, "*");
}

const char *dim_text(Arena *arena, Dim d) {
    if (!dim_is_valid(d))
        return "?";
    const char *parts[2 * (MAX_TERMS + 1)];
    int count = 0;
    for (int i = 0; i <= term_count(d); i++) {
        DimTerm t = term_at(d, i);
        if (i && !t.coefficient)
            continue;
        parts[count++] = t.coefficient < 0 ? (i ? " - " : "-") : (i ? " + " : "");
        parts[count++] = term_text(arena, t);
    }
    return joined_text(arena, (Strings){parts, count}, "");
}

static Dim substitute_atom(Arena *arena, const DimAtom *atom, const DimBindings *bindings) {
    for (int i = 0; atom->name && i < bindings->count; i++)
        if (strcmp(bindings->items[i].name, atom->name) == 0)
            return bindings->items[i].value;
    if (atom->kind == DIM_SYMBOL)
        return from_atom(arena, *atom);
    Dim a = dim_substitute(arena, atom->a, bindings), b = dim_substitute(arena, atom->b, bindings);
    if (atom->kind == DIM_COUNT)
        return dim_count(arena, atom->name, a);
    return atom->kind == DIM_DIV ? dim_div(arena, a, b) : extreme(arena, atom->kind, a, b);
}

Dim dim_substitute(Arena *arena, Dim d, const DimBindings *bindings) {
    if (!term_count(d))
        return d;
    Dim sum = dim_of(d.value);
    for (int i = 0; i < term_count(d); i++) {
        const DimTerm *t = &d.poly->terms[i];
        Dim product = dim_of(t->coefficient);
        for (int j = 0; j < t->factor_count; j++)
            product = dim_mul(arena, product, substitute_atom(arena, t->factors[j], bindings));
        sum = dim_add(arena, sum, product);
    }
    return sum;
}

const DimAtom *dim_find_count(Dim d) {
    for (int i = 0; i < term_count(d); i++)
        for (int j = 0; j < d.poly->terms[i].factor_count; j++) {
            const DimAtom *atom = d.poly->terms[i].factors[j], *inner = dim_find_count(atom->a);
            inner = inner ? inner : dim_find_count(atom->b);
            if (inner || atom->kind == DIM_COUNT)
                return inner ? inner : atom;
        }
    return NULL;
}
