/* Reductions. */
#include "compiler/import/lower.h"

#include <float.h>

Ints lower_axis_range(Importer *im, int begin, int end) {
    int count = end > begin ? end - begin : 0;
    int64_t *axes = NEW_ARRAY(im->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        axes[i] = begin + i;
    return (Ints){count, axes};
}

Value *lower_reduce(Importer *im, Opcode op, Value *x, Ints axes, bool keep_axes) {
    axes = import_axes(im, axes, x->type.rank);
    if (!axes.count)
        return x;
    bool logical = x->type.elem == ELEM_BOOL;
    Value *y = LOWER(im, op, &(ReduceAttrs){axes}, logical ? lower_cast(im, x, ELEM_I32) : x);
    y = logical ? lower_exceeds(im, y, 0) : y;
    return keep_axes ? y : lower_squeeze(im, y, axes);
}

Value *lower_log_sum_exp(Importer *im, Value *x, Ints axes, bool keep_axes) {
    /* A finite shift, so that infinities do not cancel to NaN. */
    Value *shift = lower_reduce(im, OP_REDUCE_MAX, x, axes, true);
    shift = lower_activation(im, OP_CLIP, shift, -FLT_MAX, FLT_MAX);
    Value *y = lower_unary(im, OP_EXP, lower_binary(im, OP_SUB, x, shift));
    y = lower_unary(im, OP_LOG, lower_reduce(im, OP_REDUCE_SUM, y, axes, true));
    y = lower_binary(im, OP_ADD, y, shift);
    return keep_axes || !axes.count ? y : lower_squeeze(im, y, axes);
}

Value *lower_arg(Importer *im, Opcode op, Value *x, int64_t axis, bool keep_axis, bool last) {
    x = x->type.elem == ELEM_BOOL ? lower_cast(im, x, ELEM_I32) : x;
    Value *y = LOWER(im, op, (&(ArgAttrs){import_axis(im, axis, x->type.rank), last}), x);
    return keep_axis ? y : lower_squeeze(im, y, INTS(axis));
}

Value *lower_softmax(Importer *im, Opcode op, Value *x, int64_t axis) {
    return LOWER(im, op, &(AxisAttrs){import_axis(im, axis, x->type.rank)}, x);
}
