/* Activations that exporters spell out. Each orders and groups the constants in its own way, so the
 * pieces are compared as polynomials and not as trees. */
#include "ir/ops/elementwise.h"
#include "passes/simplify/rewrites.h"

#include <math.h>

enum { TERMS = 4, MAX_DEPTH = 6 };

typedef struct {
    double c[TERMS]; /* c[i] goes with x to the power i */
} Polynomial;

/* slope * x + offset */
typedef struct {
    Value *x;
    double slope, offset;
} Line;

/* factor * op(stretch * x) */
typedef struct {
    Opcode op;
    UnaryAttrs attrs;
    double factor, stretch;
} Activation;

/* Exporters print constants with six digits or more. */
static bool is_near(double value, double wanted) {
    return fabs(value - wanted) <= 3e-6 * fabs(wanted);
}

Value *before_scalar_factor(const Value *v, double *factor) {
    const Node *divide = made_by(v, OP_DIV);
    Value *x = beside_scalar(divide ? divide : made_by(v, OP_MUL), factor);
    if (!x || (divide && x != divide->in[0]))
        return NULL;
    *factor = divide ? 1 / *factor : *factor;
    return isnormal((float)*factor) ? x : NULL;
}

static Value *build_times(Graph *g, Value *x, double factor) {
    return is_near(factor, 1) ? x : BUILD(g, OP_MUL, NULL, x, build_scalar(g, ELEM_F32, factor));
}

bool merge_scalar_factors(Node *n) {
    double outer, inner;
    Value *middle = before_scalar_factor(n->out[0], &outer);
    Value *x = middle ? before_scalar_factor(middle, &inner) : NULL;
    if (!x || !isnormal((float)(outer * inner)))
        return false;
    Value *v = build_times(n->graph, x, outer * inner);
    return replace_pattern(n->out[0], v, v);
}

/* Looks through scalar factors and terms, but not through a value that others read. */
static Line line_of(Value *v) {
    Line line = {v, 1, 0};
    for (int depth = 0; depth < MAX_DEPTH && (line.x == v || value_only_user(line.x)); depth++) {
        double k;
        Value *x = before_scalar_factor(line.x, &k);
        if (x) {
            line = (Line){x, line.slope * k, line.offset};
            continue;
        }
        x = beside_scalar(made_by(line.x, OP_ADD), &k);
        if (!x || !isfinite(k))
            break;
        line = (Line){x, line.slope, line.offset + line.slope * k};
    }
    return line;
}

/* The upper bound of a clip from 0, or else 0. */
static double ramp_height(const Node *n) {
    const UnaryAttrs *a = n && n->op == OP_CLIP ? n->attrs : NULL;
    return a && a->alpha == 0 && a->beta > 0 && isfinite(a->beta) ? a->beta : 0;
}

bool recognise_hard_sigmoid(Node *n) {
    double factor = 1;
    Value *ramp = n->op == OP_CLIP ? n->out[0] : before_scalar_factor(n->out[0], &factor);
    double height = ramp_height(made_by(ramp, OP_CLIP));
    if (!is_near(factor * height, 1))
        return false;
    Value *operand = ramp->def->in[0];
    Line line = value_only_user(operand) ? line_of(operand) : (Line){operand, 1, 0};
    if (n->op == OP_CLIP && line.x == operand)
        return false;
    UnaryAttrs attrs = {(float)(line.slope / height), (float)(line.offset / height)};
    Value *v = BUILD(n->graph, OP_HARD_SIGMOID, &attrs, line.x);
    return replace_pattern(n->out[0], v, v);
}

static bool multiply(const Polynomial *a, const Polynomial *b, Polynomial *product) {
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j < TERMS; j++)
            if (i + j < TERMS)
                product->c[i + j] += a->c[i] * b->c[j];
            else if (a->c[i] * b->c[j] != 0)
                return false;
    return true;
}

static bool polynomial_of(Value *v, const Value *x, int depth, Polynomial *p) {
    *p = (Polynomial){{0, v == x}};
    if (v == x || scalar_constant(v, &p->c[0]))
        return isfinite(p->c[0]);
    Polynomial a, b = {{0}};
    Value *scaled = before_scalar_factor(v, &b.c[0]);
    const Node *n = v->def;
    if (depth == MAX_DEPTH || !(scaled || made_by(v, OP_MUL) || made_by(v, OP_ADD)) ||
        !polynomial_of(scaled ? scaled : n->in[0], x, depth + 1, &a) ||
        (!scaled && !polynomial_of(n->in[1], x, depth + 1, &b)))
        return false;
    if (n->op != OP_ADD)
        return multiply(&a, &b, p);
    for (int i = 0; i < TERMS; i++)
        p->c[i] = a.c[i] + b.c[i];
    return true;
}

static bool is_line(const Polynomial *p) {
    return p->c[1] != 0 && p->c[2] == 0 && p->c[3] == 0;
}

static bool is_gelu_cubic(const Polynomial *p) {
    return p->c[0] == 0 && is_near(p->c[1], sqrt(2 / M_PI)) && p->c[2] == 0 &&
           is_near(p->c[3], 0.044715 * sqrt(2 / M_PI));
}

/* x * (1 + gate(p(x))) */
static bool match_raised_gate(const Node *gate, const Polynomial *p, Activation *found) {
    *found = (Activation){gate->op == OP_ERF ? OP_GELU : OP_GELU_TANH, {0}, 2, 1};
    if (gate->op == OP_ERF)
        return is_line(p) && p->c[0] == 0 && is_near(p->c[1], M_SQRT1_2);
    return gate->op == OP_TANH && is_gelu_cubic(p);
}

/* x * gate(p(x)) */
static bool match_plain_gate(const Node *gate, const Polynomial *p, Activation *found) {
    double slope = p->c[1], offset = p->c[0], height = ramp_height(gate);
    if (!is_line(p) || !isnormal((float)slope))
        return false;
    if (gate->op == OP_HARD_SIGMOID) {
        const UnaryAttrs *a = gate->attrs;
        UnaryAttrs attrs = {(float)(a->alpha * slope), (float)(a->alpha * offset + a->beta)};
        *found = (Activation){OP_HARD_SWISH, attrs, 1, 1};
        return true;
    }
    if (height > 0) {
        UnaryAttrs attrs = {(float)(slope / height), (float)(offset / height)};
        *found = (Activation){OP_HARD_SWISH, attrs, height, 1};
        return true;
    }
    /* The factors of x * sigmoid(k * x) end up in the layers on both sides. */
    *found = (Activation){OP_SWISH, {0}, 1 / slope, slope};
    return gate->op == OP_SIGMOID && offset == 0;
}

/* x * (slope * gate + offset), leaving out the slope. */
static bool match_gate(Value *x, Line line, Activation *found) {
    const Node *gate = line.x->def;
    if (!node_is_plain(gate) || gate->in_count != 1)
        return false;
    const Node *softplus = made_by(gate->in[0], OP_SOFTPLUS);
    if (gate->op == OP_TANH && softplus && softplus->in[0] == x) {
        *found = (Activation){OP_MISH, {0}, 1, 1};
        return line.offset == 0;
    }
    Polynomial p;
    if (!polynomial_of(gate->in[0], x, 0, &p))
        return false;
    return line.offset == 0
               ? match_plain_gate(gate, &p, found)
               : is_near(line.offset, line.slope) && match_raised_gate(gate, &p, found);
}

static bool replace_gated(Node *n, Value *x, Line gate) {
    Graph *g = n->graph;
    double factor = gate.slope, step = 1;
    for (int depth = 0; x && depth < MAX_DEPTH; depth++, x = before_scalar_factor(x, &step)) {
        Activation found;
        factor *= step;
        if (!type_equal(&x->type, &n->out[0]->type) || !match_gate(x, gate, &found))
            continue;
        Value *v = BUILD(g, found.op, &found.attrs, build_times(g, x, found.stretch));
        return replace_pattern(n->out[0], build_times(g, v, factor * found.factor), v);
    }
    return false;
}

bool recognise_gated_activation(Node *n) {
    return n->op == OP_MUL && n->out[0]->type.elem == ELEM_F32 &&
           (replace_gated(n, n->in[0], line_of(n->in[1])) ||
            replace_gated(n, n->in[1], line_of(n->in[0])));
}
