/* Paddle stores hints for training and for its own back ends on every operator. Those listed here
 * are dropped; any other attribute that a row does not read refuses its node. */
#include "compiler/import/paddle/reader.h"

#include <math.h>
#include <string.h>

static const char *const hints[] = {"op_role",
                                    "op_role_var",
                                    "op_namescope",
                                    "op_callstack",
                                    "op_device",
                                    "struct_name",
                                    "chunk_id",
                                    "origin_id",
                                    "stop_gradient",
                                    "persistable",
                                    "trainable",
                                    "with_quant_attr",
                                    "out_threshold",
                                    "skip_quant",
                                    "quantization_type",
                                    "activation_bits",
                                    "weight_bits",
                                    "place",
                                    "place_type",
                                    "dst_place_type",
                                    "force_cpu",
                                    "use_cudnn",
                                    "use_gpudnn",
                                    "use_mkldnn",
                                    "use_onednn",
                                    "mkldnn_data_type",
                                    "onednn_data_type",
                                    "use_quantizer",
                                    "force_fp32_output",
                                    "use_addto",
                                    "exhaustive_search",
                                    "workspace_size_MB",
                                    "Scale_in",
                                    "Scale_out",
                                    "Scale_in_eltwise",
                                    "Scale_weights",
                                    "Scale_x",
                                    "Scale_y",
                                    "scale_x",
                                    "scale_y",
                                    "scale_out",
                                    "x_data_format",
                                    "y_data_format",
                                    "fuse_alpha",
                                    "fuse_beta",
                                    "fuse_brelu_threshold",
                                    "inplace",
                                    "is_inplace",
                                    "momentum",
                                    "seed",
                                    "fix_seed",
                                    "infer_flags",
                                    "in_dtype",
                                    "sparse",
                                    "is_sparse",
                                    "is_distributed",
                                    "remote_prefetch",
                                    "grad_inplace",
                                    "trainer_id",
                                    "slot",
                                    "epmap",
                                    "height_sections",
                                    "table_names",
                                    "table_class",
                                    "entry",
                                    "entry_config",
                                    "numeric_stable_mode",
                                    "@ENABLE_CACHE_RUNTIME_CONTEXT@",
                                    "@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@",
                                    NULL};

/* These do change the result, unless they are false or empty. */
static const char *const switches[] = {"fuse_activation",
                                       "fuse_relu",
                                       "fuse_brelu",
                                       "fuse_with_relu",
                                       "fuse_residual_connection",
                                       "fuse_relu_before_depthwise_conv",
                                       "fused_reshape_X",
                                       "fused_reshape_Y",
                                       "fused_reshape_Out",
                                       "fused_transpose_X",
                                       "fused_transpose_Y",
                                       "fused_transpose_Out",
                                       "fuse_activation_type",
                                       "padding_weights",
                                       "act",
                                       "enable_int8",
                                       NULL};

PaddleNumber paddle_whole(int64_t value) {
    return (PaddleNumber){true, value, (double)value};
}

PaddleNumber paddle_real(double value) {
    bool is_whole = value == floor(value) && fabs(value) < 0x1p63;
    return (PaddleNumber){is_whole, is_whole ? (int64_t)value : 0, value};
}

void paddle_set_numbers(Arena *arena, SourceAttr *attr, PaddleNumbers numbers) {
    int64_t *ints = NEW_ARRAY(arena, int64_t, numbers.count);
    float *floats = NEW_ARRAY(arena, float, numbers.count);
    bool are_whole = true;
    for (int i = 0; i < numbers.count; i++) {
        ints[i] = numbers.items[i].whole;
        floats[i] = (float)numbers.items[i].real;
        are_whole = are_whole && numbers.items[i].is_whole;
    }
    if (are_whole)
        attr->ints = (Ints){numbers.count, ints};
    else
        attr->floats = (Floats){numbers.count, floats};
}

static bool is_off(const SourceAttr *attr) {
    if (attr->strings.count)
        return attr->strings.count == 1 && !*attr->strings.items[0];
    return !attr->floats.count &&
           (!attr->ints.count || (attr->ints.count == 1 && !attr->ints.items[0]));
}

/* What PaddleSlim notes on the operators that it has seen, as in "Filter0_threshold". */
static bool is_quantizer_note(const SourceNode *node, const char *name) {
    const char *end = strrchr(name, '_');
    if (end && end > name && end[-1] >= '0' && end[-1] <= '9' && strcmp(end, "_threshold") == 0)
        return true;
    return strcmp(name, "bit_length") == 0 && !strstr(node->op, "quantize");
}

static bool is_idle(const SourceNode *node, const SourceAttr *attr) {
    /* Dropout is switched off whatever the file says. */
    if (strcmp(attr->name, "is_test") == 0)
        return !strstr(node->op, "batch_norm");
    return attr_choice(hints, attr->name) >= 0 || is_quantizer_note(node, attr->name) ||
           (attr_choice(switches, attr->name) >= 0 && is_off(attr));
}

void paddle_add_attr(Arena *arena, SourceNode *node, SourceAttr attr) {
    if (!is_idle(node, &attr))
        LIST_PUSH(arena, &node->attrs, attr);
}
