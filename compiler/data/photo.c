#include "compiler/data/photo.h"

#include <math.h>
#include <string.h>

static int fixed_extent(Dim d) {
    return dim_is_constant(d) && d.value <= INT32_MAX ? (int)d.value : 0;
}

static bool is_channel_count(Dim d) {
    return dim_is(d, 1) || dim_is(d, 3);
}

static bool find_axes(const Type *t, const Preprocess *s, QccFraming *f) {
    bool has_channels = t->rank == 4 || dim_is(t->dim[0], 3) || dim_is(t->dim[2], 3);
    if (!has_channels) {
        f->height_axis = 1;
        return true;
    }
    int first = t->rank - 3, last = t->rank - 1;
    bool only_last = is_channel_count(t->dim[last]) && !is_channel_count(t->dim[first]);
    bool channels_last =
        preprocess_is_compiled_in(s, t->elem) || (s->layout ? s->layout == LAYOUT_NHWC : only_last);
    f->channel_axis = channels_last ? last : first;
    f->height_axis = channels_last ? first : first + 1;
    Dim channels = t->dim[f->channel_axis];
    f->channels = dim_is_constant(channels) ? fixed_extent(channels)
                  : s->color == COLOR_GRAY  ? 1
                                            : 3;
    return f->channels == 1 || f->channels == 3;
}

static bool find_image(const Type *t, const Preprocess *s, QccFraming *f) {
    if (t->rank == 2) {
        int length = fixed_extent(t->dim[1]), side = (int)lround(sqrt(length));
        f->fixed = (QccSize){side, side};
        return side > 1 && (int64_t)side * side == length && t->elem != ELEM_I64;
    }
    if ((t->rank != 3 && t->rank != 4) || !find_axes(t, s, f))
        return false;
    f->fixed =
        (QccSize){fixed_extent(t->dim[f->height_axis]), fixed_extent(t->dim[f->height_axis + 1])};
    return true;
}

static float channel_value(const ChannelValues *values, int channel, double fallback) {
    return (float)(values->count ? values->items[channel % values->count] : fallback);
}

static void set_levels(const Preprocess *s, int c, QccFraming *f) {
    f->mean[c] = channel_value(&s->mean, c, 0);
    f->std[c] = channel_value(&s->std, c, 1);
    /* The mean is what normalises to 0. */
    float unit =
        channel_value(&s->pad_color, c, s->fit == QCC_FIT_HEIGHT ? f->mean[c] : 114.0 / 255);
    f->padding[c] = f->type == QCC_F32 ? (unit - f->mean[c]) / f->std[c]
                                       : rintf(fminf(fmaxf(unit, 0), 1) * 255);
}

bool photo_format(const Type *input, const Preprocess *s, QccFraming *f) {
    *f = (QccFraming){.type = (QccType)input->elem,
                      .rank = input->rank,
                      .height_axis = -1,
                      .channel_axis = -1,
                      .channels = 1,
                      .resize = s->resize,
                      .crop = s->crop,
                      .default_size = s->default_size,
                      .fit = (QccFit)s->fit,
                      .filter = s->filter ? (QccFilter)(s->filter - 1) : QCC_FILTER_BILINEAR,
                      .min_width = s->min_width,
                      .max_side = s->max_side,
                      .multiple = s->multiple};
    if (input->elem == ELEM_BOOL || input->elem == ELEM_I8 || !find_image(input, s, f))
        return false;
    f->pixels = f->channels == 1 || s->color == COLOR_GRAY ? QCC_PIXELS_GRAY
                : s->color == COLOR_BGR                    ? QCC_PIXELS_BGR
                                                           : QCC_PIXELS_RGB;
    for (int c = 0; c < f->channels; c++)
        set_levels(s, c, f);
    return true;
}

bool photo_input(const Ports *inputs, int index, const Preprocess *settings, QccFraming *f) {
    bool is_image = photo_format(&inputs->items[index].type, settings, f);
    f->input = index;
    for (int i = 0; i < inputs->count; i++)
        f->keeps_origin |= photo_describes(&inputs->items[i]);
    return is_image;
}

static bool is_named(const Port *input, const char *name) {
    return strcmp(input->name, name) == 0;
}

bool photo_describes(const Port *input) {
    const Type *t = &input->type;
    return t->rank == 2 && (dim_is(t->dim[1], 2) || !dim_is_constant(t->dim[1])) &&
           (is_named(input, "im_shape") || is_named(input, "im_size") ||
            (is_named(input, "scale_factor") && t->elem == ELEM_F32));
}

void photo_describe(const Port *input, const QccPlacement *p, Tensor *row) {
    double scale[2] = {(double)p->height / p->frame_height, (double)p->width / p->frame_width};
    int canvas[2] = {p->canvas_height, p->canvas_width};
    for (int i = 0; i < 2; i++)
        if (is_named(input, "scale_factor"))
            ((float *)row->data)[i] = (float)scale[i];
        else /* im_size is the canvas in the photo's pixels: its own size unless it is padded */
            tensor_set_int(row, i,
                           is_named(input, "im_size") ? lround(canvas[i] / scale[i]) : canvas[i]);
}
