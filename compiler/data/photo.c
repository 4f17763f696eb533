#include "compiler/data/photo.h"

#include <math.h>
#include <string.h>

static int fixed_extent(Dim d) {
    return dim_is_constant(d) && d.value <= INT32_MAX ? (int)d.value : 0;
}

static bool is_channel_count(Dim d) {
    return dim_is(d, 1) || dim_is(d, 3);
}

static bool find_axes(const Type *t, ImageLayout layout, PhotoFormat *f) {
    bool has_channels = t->rank == 4 || dim_is(t->dim[0], 3) || dim_is(t->dim[2], 3);
    if (!has_channels) {
        f->height_axis = 1;
        return true;
    }
    int first = t->rank - 3, last = t->rank - 1;
    f->batched = t->rank == 4;
    bool only_last = is_channel_count(t->dim[last]) && !is_channel_count(t->dim[first]);
    f->channels_last = layout ? layout == LAYOUT_NHWC : only_last;
    f->channel_axis = f->channels_last ? last : first;
    f->height_axis = f->channels_last ? first : first + 1;
    Dim channels = t->dim[f->channel_axis];
    f->channels = dim_is_constant(channels)          ? fixed_extent(channels)
                  : f->settings->color == COLOR_GRAY ? 1
                                                     : 3;
    return f->channels == 1 || f->channels == 3;
}

bool photo_format(const Type *input, const Preprocess *settings, PhotoFormat *f) {
    *f = (PhotoFormat){settings, 1, .batched = true, .height_axis = -1, .channel_axis = -1};
    if (input->rank == 2) {
        int length = fixed_extent(input->dim[1]), side = (int)lround(sqrt(length));
        f->fixed = (Size){side, side};
        return side > 1 && (int64_t)side * side == length && input->elem != ELEM_I64;
    }
    if ((input->rank != 3 && input->rank != 4) || !find_axes(input, settings->layout, f))
        return false;
    f->fixed = (Size){fixed_extent(input->dim[f->height_axis]),
                      fixed_extent(input->dim[f->height_axis + 1])};
    return input->elem != ELEM_BOOL && input->elem != ELEM_I8;
}

static Size square_if_single(Size size) {
    return (Size){size.height, size.width ? size.width : size.height};
}

static Size fill_in(Size size, Size fallback) {
    return (Size){size.height ? size.height : fallback.height,
                  size.width ? size.width : fallback.width};
}

static int side(double pixels) {
    return (int)fmin(fmax(pixels, 1), 1 << 24);
}

static int round_up(int pixels, int multiple) {
    return multiple ? (pixels + multiple - 1) / multiple * multiple : pixels;
}

static void set_size(Placement *p, int height, int width) {
    p->height = p->canvas_height = height;
    p->width = p->canvas_width = width;
}

/* Keeps the aspect, up to the rounding that --multiple asks for on the free sides. */
static void place_freely(const PhotoFormat *f, Size target, Placement *p) {
    const Preprocess *s = f->settings;
    double height = p->photo_height, width = p->photo_width, over = 1, under = 1;
    if (target.height || target.width) {
        over = target.height ? target.height : target.width;
        under = target.height ? height : width;
    } else {
        if (s->resize.height) {
            over = s->resize.height;
            under = fmin(height, width);
        }
        if (s->max_side && fmax(height, width) * over / under > s->max_side) {
            over = s->max_side;
            under = fmax(height, width);
        }
    }
    int step = s->multiple ? s->multiple : 1;
    Size natural = {side(rint(floor(height * over / under) / step)) * step,
                    side(rint(floor(width * over / under) / step)) * step};
    target = fill_in(target, natural);
    set_size(p, target.height, target.width);
}

static void place_by_height(const PhotoFormat *f, Size target, Placement *p) {
    int height = target.height ? target.height : p->photo_height;
    int width = side(ceil((double)height * p->photo_width / p->photo_height));
    int widest = target.width ? target.width : f->settings->max_side;
    set_size(p, height, widest && width > widest ? widest : width);
    int padded = p->width > f->settings->min_width ? p->width : f->settings->min_width;
    p->canvas_width = target.width ? target.width : round_up(padded, f->settings->multiple);
}

static void place_in_letterbox(const PhotoFormat *f, Size target, Placement *p) {
    double scale = fmin(target.height ? (double)target.height / p->photo_height : INFINITY,
                        target.width ? (double)target.width / p->photo_width : INFINITY);
    scale = isinf(scale) ? 1 : scale;
    set_size(p, side(rint(p->photo_height * scale)), side(rint(p->photo_width * scale)));
    target = fill_in(target, (Size){p->height, p->width});
    p->canvas_height = round_up(target.height, f->fixed.height ? 0 : f->settings->multiple);
    p->canvas_width = round_up(target.width, f->fixed.width ? 0 : f->settings->multiple);
    p->top = f->keeps_origin ? 0 : (p->canvas_height - p->height) / 2;
    p->left = f->keeps_origin ? 0 : (p->canvas_width - p->width) / 2;
}

/* The size to scale to, with 0 for a side that follows from the photo. */
static Size target_size(const PhotoFormat *f) {
    const Preprocess *s = f->settings;
    Size preferred = square_if_single(s->default_size);
    if (!s->resize.height)
        return s->crop.height ? preferred : fill_in(f->fixed, preferred);
    if (s->resize.width)
        return s->resize;
    if (s->fit == FIT_HEIGHT)
        return (Size){s->resize.height, f->fixed.width};
    return s->fit ? square_if_single(s->resize) : (Size){0};
}

static bool crop_centre(Size crop, Placement *p) {
    crop = fill_in(crop, (Size){p->canvas_height, p->canvas_width});
    if (crop.height > p->canvas_height || crop.width > p->canvas_width)
        return false;
    /* Halves go to the even offset, as in torchvision. */
    p->top -= (int)rint((p->canvas_height - crop.height) / 2.0);
    p->left -= (int)rint((p->canvas_width - crop.width) / 2.0);
    p->canvas_height = crop.height;
    p->canvas_width = crop.width;
    return true;
}

bool photo_place(const PhotoFormat *f, int height, int width, Placement *p) {
    const Preprocess *s = f->settings;
    *p = (Placement){height, width};
    if (s->fit == FIT_HEIGHT)
        place_by_height(f, target_size(f), p);
    else if (s->fit == FIT_LETTERBOX)
        place_in_letterbox(f, target_size(f), p);
    else
        place_freely(f, target_size(f), p);
    bool by_shorter_side = s->resize.height && !s->resize.width && !s->fit;
    Size crop = fill_in(square_if_single(s->crop), by_shorter_side ? f->fixed : (Size){0});
    int64_t tallest = height > p->canvas_height ? height : p->canvas_height;
    return tallest * p->canvas_width <= IMAGE_MAX_PIXELS && crop_centre(crop, p);
}

static double channel_value(const ChannelValues *values, int channel, double fallback) {
    return values->count ? values->items[channel % values->count] : fallback;
}

/* Integer inputs take the bytes as they are. */
static float normalise(const Preprocess *s, Elem elem, int channel, float unit) {
    if (elem != ELEM_F32)
        return rintf(fminf(fmaxf(unit, 0), 1) * 255);
    return (unit - (float)channel_value(&s->mean, channel, 0)) /
           (float)channel_value(&s->std, channel, 1);
}

static float padding(const Preprocess *s, Elem elem, int channel) {
    if (s->fit == FIT_HEIGHT && !s->pad_color.count)
        return 0;
    return normalise(s, elem, channel, (float)channel_value(&s->pad_color, channel, 114.0 / 255));
}

static void render_channel(const PhotoFormat *f, const Placement *p, const Image *image,
                           int channel, Tensor *sample) {
    float levels[256], outside = padding(f->settings, sample->elem, channel);
    for (int i = 0; i < COUNT(levels); i++)
        levels[i] = normalise(f->settings, sample->elem, channel, (float)i / 255);
    int source = image->channels == 1 ? 0 : f->settings->color == COLOR_BGR ? 2 - channel : channel;
    int64_t at = f->channels_last ? channel : (int64_t)channel * p->canvas_height * p->canvas_width;
    for (int64_t y = -p->top; y < p->canvas_height - p->top; y++)
        for (int64_t x = -p->left; x < p->canvas_width - p->left; x++) {
            float value = outside;
            if (y >= 0 && y < image->height && x >= 0 && x < image->width)
                value = levels[image->pixels[(y * image->width + x) * image->channels + source]];
            if (sample->elem == ELEM_F32)
                ((float *)sample->data)[at] = value;
            else
                tensor_set_int(sample, at, (int64_t)value);
            at += f->channels_last ? f->channels : 1;
        }
}

void photo_render(Arena *arena, const PhotoFormat *f, const Placement *p, Image image,
                  Tensor *sample) {
    if (f->channels == 1 || f->settings->color == COLOR_GRAY)
        image = image_to_gray(arena, &image);
    Filter filter = f->settings->filter ? (Filter)(f->settings->filter - 1) : FILTER_BILINEAR;
    image = image_resize(arena, &image, p->height, p->width, filter);
    for (int channel = 0; channel < f->channels; channel++)
        render_channel(f, p, &image, channel, sample);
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

void photo_describe(const Port *input, const Placement *p, Tensor *row) {
    double scale[2] = {(double)p->height / p->photo_height, (double)p->width / p->photo_width};
    int canvas[2] = {p->canvas_height, p->canvas_width};
    for (int i = 0; i < 2; i++)
        if (is_named(input, "scale_factor"))
            ((float *)row->data)[i] = (float)scale[i];
        else /* im_size is the canvas in the photo's pixels: its own size unless it is padded */
            tensor_set_int(row, i,
                           is_named(input, "im_size") ? lround(canvas[i] / scale[i]) : canvas[i]);
}
