#include "compiler/export/term.h"

static Term *kept(Arena *arena, Term term) {
    term.arena = arena;
    return arena_copy(arena, &term, sizeof term);
}

Term *term_node(Arena *arena, const char *op, int in_count, Term *const *in) {
    while (in_count && !in[in_count - 1])
        in_count--;
    return kept(arena, (Term){TERM_NODE, .op = op, .in_count = in_count,
                              .in = arena_copy(arena, in, (size_t)in_count * sizeof(Term *)),
                              .results = 1});
}

Term *term_constant(Arena *arena, Tensor t) {
    return kept(arena, (Term){TERM_CONSTANT, .constant = t});
}

Term *term_result(Term *node, int index, int count) {
    node->results = count;
    if (!index)
        return node;
    return kept(node->arena,
                (Term){TERM_RESULT, .in_count = 1,
                       .in = arena_copy(node->arena, &node, sizeof(Term *)), .index = index});
}

static Term *with(Term *node, TermAttr attr) {
    LIST_PUSH(node->arena, &node->attrs, attr);
    return node;
}

Term *with_int(Term *node, const char *name, int64_t value) {
    return with(node, (TermAttr){name, ATTR_INT, .integer = value});
}

Term *with_float(Term *node, const char *name, float value) {
    return with(node, (TermAttr){name, ATTR_FLOAT, .real = value});
}

Term *with_text(Term *node, const char *name, const char *value) {
    return with(node, (TermAttr){name, ATTR_STRING, .text = value});
}

Term *with_ints(Term *node, const char *name, Ints value) {
    value.items = arena_copy(node->arena, value.items, (size_t)value.count * sizeof(int64_t));
    return with(node, (TermAttr){name, ATTR_INTS, .integers = value});
}

int onnx_elem(Elem elem) {
    static const int numbers[] = {[ELEM_F32] = 1, [ELEM_U8] = 2,  [ELEM_I8] = 3,
                                  [ELEM_I32] = 6, [ELEM_I64] = 7, [ELEM_BOOL] = 9};
    return numbers[elem];
}
