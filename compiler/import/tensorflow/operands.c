#include "compiler/import/tensorflow/operands.h"

#include "compiler/import/tensorflow/graph.h"

TfOperands tf_operands(const char *op, int joined) {
    static const struct {
        const char *ops;
        TfOperands operands;
    } table[] = {
        {"MatMul Conv2D BiasAdd Add Mul", {2, 0, 2, RANGES_LAST}},
        {"MaxPool AvgPool Relu Relu6", {1, 0, 1, RANGES_LAST}},
        {"Reshape ResizeBilinear", {2, 0, 1, RANGES_LAST}},
        {"BatchNormWithGlobalNormalization", {5, 0, 5, RANGES_BESIDE}},
    };
    for (int i = 0; i < COUNT(table); i++)
        if (tf_op_is(op, table[i].ops))
            return table[i].operands;
    return tf_op_is(op, "Concat") && joined > 0 ? (TfOperands){joined + 1, 1, joined, RANGES_SORTED}
                                                : (TfOperands){0};
}

int tf_operands_with_ranges(TfOperands operands) {
    return operands.count + 2 * operands.quantized;
}

TfPlace tf_place(TfOperands operands, int index) {
    int k = index - operands.first, end = operands.count;
    if (k < 0 || k >= operands.quantized)
        return (TfPlace){index};
    if (operands.order == RANGES_BESIDE)
        return (TfPlace){3 * k, 3 * k + 1, 3 * k + 2};
    return operands.order == RANGES_LAST ? (TfPlace){index, end + 2 * k, end + 2 * k + 1}
                                         : (TfPlace){index, end + k, end + operands.quantized + k};
}
