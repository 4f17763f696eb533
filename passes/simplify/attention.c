/* Attention from its pieces: matmul(softmax(masks and scales of matmul(q, k')), v).
 *
 * The operands are brought to the operator's layout with new transposes and reshapes, which then
 * cancel against those that split the heads, however the exporter wrote them. */
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "passes/rewrite/view.h"
#include "passes/simplify/rewrites.h"

enum { MAX_STEPS = 8 };

/* A score at or below the first gets no weight; the second also swallows any score added to it. */
#define MASKING (-1e4)
#define SWALLOWING (-1e30)

static const char not_attention[] = "not made part of an attention";

/* From the scores' matmul to the softmax. */
typedef struct {
    const Node *product;
    int count;
    struct {
        const Node *node;
        int operand; /* the one that holds the scores */
    } steps[MAX_STEPS];
} ScorePath;

typedef struct {
    double scale;
    Value *mask; /* or NULL */
    Type frame;  /* the shape that the mask broadcasts to */
} Scoring;

static bool same_matrices(const Type *a, const Type *b) {
    return a->rank >= 2 && b->rank >= 2 && dim_equal(a->dim[a->rank - 1], b->dim[b->rank - 1]) &&
           dim_equal(a->dim[a->rank - 2], b->dim[b->rank - 2]);
}

static bool passes_scores(const Node *n, int operand, bool is_last) {
    Value *x = n->in[operand];
    double k;
    if (n->op == OP_RESHAPE)
        return same_matrices(&x->type, &n->out[0]->type);
    if (!type_equal(&x->type, &n->out[0]->type))
        return false;
    if (n->op == OP_SELECT)
        return operand > 0 && scalar_constant(n->in[3 - operand], &k) &&
               k <= (is_last ? MASKING : SWALLOWING);
    return n->op == OP_ADD || (n->op == OP_SUB && operand == 0) ||
           (before_scalar_factor(n->out[0], &k) == x && k > 0);
}

static bool find_scores(const Value *v, int depth, ScorePath *path) {
    const Node *n = v->def;
    if (!value_only_user(v) || !node_is_plain(n))
        return false;
    if (n->op == OP_MATMUL) {
        *path = (ScorePath){n};
        return true;
    }
    for (int i = 0; depth < MAX_STEPS && i < n->in_count; i++)
        if (n->in[i] && passes_scores(n, i, depth == 0) && find_scores(n->in[i], depth + 1, path)) {
            path->steps[path->count].node = n;
            path->steps[path->count++].operand = i;
            return true;
        }
    return false;
}

/* Looks through select(is_nan(p), 0, p): the operator gives 0 for a fully masked row anyway. */
static const Node *find_softmax(Value *weights) {
    const Node *guard = made_by(weights, OP_SELECT);
    const Node *test = guard ? made_by(guard->in[0], OP_IS_NAN) : NULL;
    double fill;
    bool guarded = test && test->in[0] == guard->in[2] && value_only_user(guard->in[0]) &&
                   scalar_constant(guard->in[1], &fill) && fill == 0 &&
                   type_equal(&weights->type, &guard->in[2]->type);
    Value *p = guarded ? guard->in[2] : weights;
    const Node *softmax = made_by(p, OP_SOFTMAX);
    if (!softmax || ((const AxisAttrs *)softmax->attrs)->axis != p->type.rank - 1)
        return NULL;
    if (value_only_user(weights) && value_use_count(p) == 1 + guarded)
        return softmax;
    node_remark(softmax, not_attention, "its result has other readers");
    return NULL;
}

/* The mask for the same scores with other leading axes. */
static Value *reframe(Graph *g, const Scoring *s, const Type *frame) {
    Value *mask = build_with_rank(g, s->mask, s->frame.rank);
    if (!mask || type_same_shape(&s->frame, frame))
        return mask;
    Type full = s->frame, reshaped = *frame;
    for (int back = 1; back <= 2; back++)
        full.dim[full.rank - back] = reshaped.dim[reshaped.rank - back] =
            mask->type.dim[full.rank - back];
    if (dim_is(type_product(g->arena, &mask->type, 0, full.rank - 2), 1))
        for (int i = 0; i < reshaped.rank - 2; i++)
            reshaped.dim[i] = dim_of(1);
    else if (!type_same_shape(&mask->type, &full))
        mask = BUILD(g, OP_EXPAND, &(ShapeAttrs){type_shape(&full)}, mask);
    return build_reshape(g, mask, type_shape(&reshaped));
}

static Value *build_selected_mask(const Node *select, int operand, Value *mask) {
    Graph *g = select->graph;
    double fill = 0;
    scalar_constant(select->in[3 - operand], &fill);
    Value *in[3] = {select->in[0]};
    in[operand] = mask ? mask : build_scalar(g, ELEM_F32, 0);
    in[3 - operand] = build_scalar(g, ELEM_F32, fmin(fill, SWALLOWING));
    return build(g, OP_SELECT, NULL, COUNT(in), in);
}

static void apply_step(Scoring *s, const Node *n, int operand) {
    Graph *g = n->graph;
    if (n->op == OP_RESHAPE)
        return;
    Value *mask = reframe(g, s, &n->out[0]->type);
    double factor;
    s->frame = n->out[0]->type;
    if (before_scalar_factor(n->out[0], &factor)) {
        s->scale *= factor;
        s->mask = mask ? BUILD(g, OP_MUL, NULL, mask, build_scalar(g, ELEM_F32, factor)) : NULL;
    } else if (n->op == OP_SELECT) {
        s->mask = build_selected_mask(n, operand, mask);
    } else {
        Value *term = n->op == OP_SUB ? BUILD(g, OP_NEG, NULL, n->in[1]) : n->in[1 - operand];
        s->mask = mask ? BUILD(g, OP_ADD, NULL, mask, term) : term;
    }
}

static Value *without_factor(Value *v, double *scale) {
    double factor;
    Moves moves = moves_before(v, false);
    Value *x = before_scalar_factor(moves.count ? moves.nodes[0]->in[0] : v, &factor);
    if (!x || factor < 0)
        return v;
    *scale *= factor;
    return build_moves(&moves, 0, x);
}

/* The last leading axis, or where batch and heads share it, its part that lies within a row. */
static int64_t count_heads(const Value *q) {
    const Type *t = &q->type;
    if (t->rank != 3)
        return t->rank > 3 && dim_is_constant(t->dim[t->rank - 3]) ? t->dim[t->rank - 3].value : 1;
    Moves moves = moves_before(q, false);
    View view;
    ViewAxes axes;
    if (!moves.count || !view_of_moves(&moves, 0, &view) || !view_axes(&view, &axes) ||
        !axes.first[1])
        return 1;
    Factor f = axes.factors[axes.first[1] - 1];
    return dim_is_constant(f.extent) && dim_equal(f.stride, t->dim[2]) ? f.extent.value : 1;
}

/* [..., rows, width] to [batch, rows, heads * width]. */
static Value *join_heads(Graph *g, Value *x, Dim batch, int64_t heads) {
    if (!x)
        return NULL;
    Dim rows = x->type.dim[x->type.rank - 2], width = x->type.dim[x->type.rank - 1];
    x = build_reshape(g, x, DIMS(batch, dim_of(heads), rows, width));
    x = build_transpose(g, x, INTS(0, 2, 1, 3));
    return build_reshape(g, x, DIMS(batch, rows, dim_of(heads * width.value)));
}

static bool is_fixed(Dim d) {
    return dim_is_constant(d) && d.value > 0;
}

static bool operands_fit(const Node *scores, const Node *n) {
    const Type *q = &scores->in[0]->type, *k = &scores->in[1]->type, *v = &n->in[1]->type;
    int rank = q->rank;
    if (k->rank != rank || v->rank != rank ||
        !type_same_shape(&scores->out[0]->type, &n->in[0]->type) ||
        ((const MatmulAttrs *)n->attrs)->transpose_b)
        return false;
    for (int i = 0; i < rank - 2; i++)
        if (!dim_equal(q->dim[i], k->dim[i]) || !dim_equal(q->dim[i], v->dim[i]) ||
            dim_is(q->dim[i], 0))
            return false;
    Dim keys = v->dim[rank - 2];
    int depth_axis = ((const MatmulAttrs *)scores->attrs)->transpose_b ? rank - 1 : rank - 2;
    return is_fixed(q->dim[rank - 1]) && is_fixed(k->dim[depth_axis]) &&
           is_fixed(v->dim[rank - 1]) && !dim_is(keys, 0) && !dim_find_count(keys);
}

bool recognise_attention(Node *n) {
    Graph *g = n->graph;
    const Node *softmax = n->op == OP_MATMUL ? find_softmax(n->in[0]) : NULL;
    ScorePath path;
    if (!softmax)
        return false;
    if (!find_scores(softmax->in[0], 0, &path))
        return node_remark(softmax, not_attention,
                           "its operand is not a scaled and masked matmul that nothing else reads");
    if (!operands_fit(path.product, n))
        return node_remark(
            softmax, not_attention,
            "queries, keys and values differ in their leading axes, or their widths are not fixed");
    Scoring s = {.scale = 1};
    Value *q = without_factor(path.product->in[0], &s.scale);
    Value *k = without_factor(path.product->in[1], &s.scale);
    if (!((const MatmulAttrs *)path.product->attrs)->transpose_b)
        k = build_matrix_transpose(g, k);
    for (int i = 0; i < path.count; i++)
        apply_step(&s, path.steps[i].node, path.steps[i].operand);

    const Type *y = &n->out[0]->type;
    int64_t heads = count_heads(q);
    Dim batch = dim_div(g->arena, type_product(g->arena, y, 0, y->rank - 2), dim_of(heads));
    Dim rows = y->dim[y->rank - 2], keys = n->in[0]->type.dim[y->rank - 1];
    Value *mask = reframe(g, &s, &(Type){ELEM_F32, 4, {batch, dim_of(heads), rows, keys}});
    q = join_heads(g, q, batch, heads);
    k = join_heads(g, k, batch, heads);
    Value *joined = BUILD(g, OP_ATTENTION, (&(AttentionAttrs){heads, (float)s.scale}), q, k,
                          join_heads(g, n->in[1], batch, heads), mask);
    Value *v = build_reshape(g, joined, DIMS(batch, rows, dim_of(heads), y->dim[y->rank - 1]));
    v = build_reshape(g, build_transpose(g, v, INTS(0, 2, 1, 3)), type_shape(y));
    return replace_pattern(n->out[0], v, joined);
}
