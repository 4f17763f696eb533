/* NAME_framing: how a frame becomes the model's image input. */
#include "codegen/c_text.h"
#include "codegen/emit.h"

static void emit_size(const char *name, QccSize size, FILE *out) {
    if (size.height || size.width)
        fprintf(out, "    .%s = {%d, %d},\n", name, size.height, size.width);
}

static void emit_number(const char *name, int number, FILE *out) {
    if (number)
        fprintf(out, "    .%s = %d,\n", name, number);
}

static void emit_channels(const Emitter *e, const char *name, const float *values, FILE *out) {
    fprintf(out, "    .%s = {", name);
    for (int c = 0; c < e->framing->channels; c++)
        fprintf(out, "%s%s", c ? ", " : "", c_float(e->arena, values[c]));
    fputs("},\n", out);
}

void emit_framing(const Emitter *e, FILE *out) {
    static const char *const pixels[] = {"RGB", "BGR", "GRAY"};
    static const char *const fits[] = {"UNSET", "STRETCH", "HEIGHT", "LETTERBOX"};
    const QccFraming *f = e->framing;
    fprintf(out,
            "\nconst QccFraming %s_framing = {\n"
            "    .input = %d,\n    .type = QCC_%s,\n    .rank = %d,\n    .height_axis = %d,\n"
            "    .channel_axis = %d,\n    .channels = %d,\n    .pixels = QCC_PIXELS_%s,\n"
            "    .fit = QCC_FIT_%s,\n    .filter = QCC_FILTER_%s,\n",
            e->name, f->input, c_upper_words(e->arena, elem_names[f->type]), f->rank,
            f->height_axis, f->channel_axis, f->channels, pixels[f->pixels], fits[f->fit],
            f->filter == QCC_FILTER_BICUBIC ? "BICUBIC" : "BILINEAR");
    emit_size("fixed", f->fixed, out);
    emit_size("resize", f->resize, out);
    emit_size("crop", f->crop, out);
    emit_size("default_size", f->default_size, out);
    emit_number("min_width", f->min_width, out);
    emit_number("max_side", f->max_side, out);
    emit_number("multiple", f->multiple, out);
    emit_number("keeps_origin", f->keeps_origin, out);
    emit_channels(e, "mean", f->mean, out);
    emit_channels(e, "std", f->std, out);
    emit_channels(e, "padding", f->padding, out);
    fputs("};\n", out);
}
