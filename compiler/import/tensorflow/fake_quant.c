/* The roundings that quantization-aware training leaves in a float graph. */
#include "compiler/import/lower_quantized.h"
#include "compiler/import/tensorflow/tensorflow.h"
#include "runtime/include/qcc/arithmetic.h"

enum { LEAST_BITS = 2, MOST_BITS = 16 };

/* One range, or one for each channel. */
typedef struct {
    Floats low, high;
} Ranges;

static Ranges range_operands(Importer *im) {
    Floats low = import_known_floats(im, import_input(im, 1), "the range");
    Floats high = import_known_floats(im, import_input(im, 2), "the range");
    if (low.count != high.count)
        import_fail(im, "it has %d least values and %d greatest", low.count, high.count);
    return (Ranges){low, high};
}

static void check_ranges(Importer *im, Ranges r) {
    for (int i = 0; i < r.low.count; i++) {
        float low = r.low.items[i], high = r.high.items[i];
        if (!isfinite(high - low) || (low >= high && (low != 0 || high != 0)))
            import_fail(im, "its range, %g to %g, is empty or endless", low, high);
    }
}

static int64_t code_count(Importer *im, int64_t bits) {
    if (bits < LEAST_BITS || bits > MOST_BITS)
        import_refuse(im, "only %d to %d bits are supported", LEAST_BITS, MOST_BITS);
    return INT64_C(1) << bits;
}

/* The range is moved so that 0 is on the grid. */
static void fake_quant(Importer *im, Ranges r) {
    check_ranges(im, r);
    int count = r.low.count;
    float *scales = NEW_ARRAY(im->arena, float, count);
    int64_t *zero_points = NEW_ARRAY(im->arena, int64_t, count);
    Grid grid = {.scale = {count, scales},
                 .zero_point = {count, zero_points},
                 .axis = -1,
                 .least = import_int(im, "narrow_range", 0) != 0,
                 .most = code_count(im, import_int(im, "num_bits", 8)) - 1,
                 .ties = TIES_UP};
    float least = (float)grid.least, most = (float)grid.most;
    for (int i = 0; i < count; i++) {
        scales[i] = (r.high.items[i] - r.low.items[i]) / (most - least);
        float zero = scales[i] > 0 ? least - r.low.items[i] / scales[i] : least;
        zero_points[i] = (int64_t)roundf(qcc_clip(zero, least, most));
    }
    import_result(im, 0, lower_fake_quantize(im, import_input(im, 0), &grid));
}

static void import_with_attrs(Importer *im) {
    float low = import_float(im, "min", -6), high = import_float(im, "max", 6);
    fake_quant(im, (Ranges){{1, &low}, {1, &high}});
}

static void import_with_operands(Importer *im) {
    fake_quant(im, range_operands(im));
}

/* It has no zero point: the range grows at one end. The third version has the bits as an operand,
 * and other defaults. */
static void import_symmetric(Importer *im) {
    static const char *const roundings[] = {"HALF_TO_EVEN", "HALF_UP", NULL};
    Value *bits = import_optional(im, 3);
    if (!import_int(im, "range_given", bits != NULL))
        import_refuse(im, "its range must be given, not found at run time");
    int64_t codes = code_count(im, bits ? import_known_int(im, bits, "num_bits")
                                        : import_int(im, "num_bits", 8));
    bool is_signed = import_int(im, "signed_input", 1), narrow = import_int(im, "narrow_range", 0);
    Ranges r = range_operands(im);
    check_ranges(im, r);
    float *scales = NEW_ARRAY(im->arena, float, r.low.count);
    Grid grid = {.scale = {r.low.count, scales},
                 .axis = import_int(im, "axis", -1),
                 .least = is_signed ? narrow - codes / 2 : 0,
                 .most = (is_signed ? codes / 2 : codes) - 1,
                 .ties = import_choice(im, "round_mode", roundings, 0) ? TIES_UP : TIES_EVEN};
    for (int i = 0; i < r.low.count; i++)
        scales[i] = fmaxf(is_signed ? r.low.items[i] / (float)grid.least : 0,
                          r.high.items[i] / (float)grid.most);
    import_result(im, 0, lower_fake_quantize(im, import_input(im, 0), &grid));
}

static const char constant_range[] = "constant range";
static const char given_range[] = "constant range, with range_given";

const ImportRow tf_fake_quant_rows[] = {
    {"FakeQuantWithMinMaxArgs", import_with_attrs},
    {"FakeQuantWithMinMaxVars", import_with_operands, .limits = constant_range},
    {"FakeQuantWithMinMaxVarsPerChannel", import_with_operands, .limits = constant_range},
    {"QuantizeAndDequantizeV2", import_symmetric, .limits = given_range},
    {"QuantizeAndDequantizeV3", import_symmetric, .limits = given_range},
    {"QuantizeAndDequantizeV4", import_symmetric, .limits = given_range},
    {0},
};
