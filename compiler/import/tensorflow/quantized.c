/* Operators of graphs that are already quantized. */
#include "compiler/import/tensorflow/encoding.h"
#include "compiler/import/tensorflow/tensorflow.h"

/* Those that lift.c has left. */
static void import_unlifted(Importer *im) {
    import_refuse(im, "it is lifted to float only if its range is constant or its operand's own, "
                      "and its result is dequantized with that range");
}

static TfRange range_operands(Importer *im) {
    float low = import_known_float(im, import_input(im, 1), "the range");
    return (TfRange){low, import_known_float(im, import_input(im, 2), "the range")};
}

static void import_dequantize(Importer *im) {
    Value *codes = import_input(im, 0);
    if (!tf_holds_codes(codes->type.elem))
        import_fail(im, "its operand is not quantized");
    if (import_int(im, "axis", -1) != -1)
        import_refuse(im, "a range for each channel is not supported");
    TfMode mode = (TfMode)import_choice(im, "mode", tf_mode_names, TF_MIN_COMBINED);
    TfDecoding d =
        tf_decoding(codes->type.elem, range_operands(im), mode, import_int(im, "narrow_range", 0));
    Value *x = lower_with_number(im, OP_MUL, lower_cast(im, codes, ELEM_F32), d.step);
    import_result(im, 0, lower_with_number(im, OP_ADD, x, d.offset));
}

static const char lifted[] = "lifted to float";

const ImportRow tf_quantized_rows[] = {
    {"Dequantize", import_dequantize, .limits = "one range"},
    {"QuantizeV2", import_unlifted, .limits = "lifted to float; one range, not SCALED"},
    {"QuantizeDownAndShrinkRange", import_unlifted, .limits = lifted},
    {"RequantizationRange", import_unlifted, .limits = lifted},
    {"Requantize", import_unlifted, .limits = lifted},
    {"QuantizedAdd", import_unlifted, .limits = lifted},
    {"QuantizedAvgPool", import_unlifted, .limits = lifted},
    {"QuantizedBatchNormWithGlobalNormalization", import_unlifted, .limits = lifted},
    {"QuantizedBiasAdd", import_unlifted, .limits = lifted},
    {"QuantizedConcat", import_unlifted, .limits = lifted},
    {"QuantizedConv2D", import_unlifted, .limits = lifted},
    {"QuantizedMatMul", import_unlifted, .limits = lifted},
    {"QuantizedMaxPool", import_unlifted, .limits = lifted},
    {"QuantizedMul", import_unlifted, .limits = lifted},
    {"QuantizedRelu", import_unlifted, .limits = lifted},
    {"QuantizedRelu6", import_unlifted, .limits = lifted},
    {"QuantizedReshape", import_unlifted, .limits = lifted},
    {"QuantizedResizeBilinear", import_unlifted, .limits = lifted},
    {0},
};
