/* Constants, nodes that pass their operands on, calls, and branches that a constant decides. */
#include "compiler/import/tensorflow/tensorflow.h"
#include "ir/eval.h"

static void import_const(Importer *im) {
    const SourceAttr *value = import_attr(im, "value");
    if (!value || !value->tensor)
        import_fail(im, "it has no value");
    import_result(im, 0, lower_const(im, *value->tensor));
}

static void import_identities(Importer *im) {
    for (int i = 0; i < im->node->inputs.count; i++)
        import_result(im, i, import_input(im, i));
}

/* Other nodes can only wait for it, so any value serves. */
static void import_no_op(Importer *im) {
    import_result(im, 0, lower_scalar(im, ELEM_BOOL, 0));
}

static bool known_condition(Importer *im, Value *v) {
    const Tensor *t = value_known_tensor(v);
    if (!t || t->rank)
        import_refuse(im, "control flow is supported only where its condition is a constant");
    return tensor_get(t, 0) != 0;
}

static void import_switch(Importer *im) {
    bool taken = known_condition(im, import_input(im, 1));
    import_result(im, taken, import_input(im, 0));
    import_dead_result(im, !taken);
}

static void import_merge(Importer *im) {
    int live = 0;
    for (int i = 0; i < im->node->inputs.count; i++) {
        Value *v = import_optional(im, i);
        if (v && live++)
            import_refuse(im, "control flow is supported only where its condition is a constant");
        if (v) {
            import_result(im, 0, v);
            import_result(im, 1, lower_scalar(im, ELEM_I32, i));
        }
    }
}

static void inline_function(Importer *im, const char *name) {
    const SourceAttr *function = import_attr(im, name);
    if (!function || !function->graph)
        import_fail(im, "the function '%s' is missing", name);
    import_subgraph(im, function->graph);
}

static void import_call(Importer *im) {
    inline_function(im, "f");
}

static void import_if(Importer *im) {
    inline_function(im, known_condition(im, import_input(im, 0)) ? "then_branch" : "else_branch");
}

static const char constant_condition[] = "constant condition";

const ImportRow tf_structure_rows[] = {
    {"Const", import_const},
    {"Identity", row_identity},
    {"IdentityN", import_identities},
    {"Snapshot", row_identity},
    {"StopGradient", row_identity},
    {"PreventGradient", row_identity},
    {"CheckNumerics", row_identity, .limits = "checks nothing"},
    {"EnsureShape", row_identity, .limits = "checks nothing"},
    {"Print", row_identity, .limits = "prints nothing"},
    {"PlaceholderWithDefault", row_identity, .limits = "its default, unless named in --inputs"},
    {"ReadVariableOp", row_identity, .limits = "of a frozen variable"},
    {"NoOp", import_no_op},
    {"Switch", import_switch, .limits = constant_condition},
    {"Merge", import_merge, .limits = constant_condition, .merges = true},
    {"If", import_if, .limits = constant_condition},
    {"StatelessIf", import_if, .limits = constant_condition},
    {"PartitionedCall", import_call},
    {"StatefulPartitionedCall", import_call},
    {0},
};
