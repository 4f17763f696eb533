/* The size that a frame is scaled to, and where it then lies in the input. */
#include "runtime/frame/steps.h"

#include <math.h>

static QccSize square_if_single(QccSize size) {
    return (QccSize){size.height, size.width ? size.width : size.height};
}

static QccSize fill_in(QccSize size, QccSize fallback) {
    return (QccSize){size.height ? size.height : fallback.height,
                     size.width ? size.width : fallback.width};
}

static int side(double pixels) {
    return (int)fmin(fmax(pixels, 1), 1 << 24);
}

static int round_up(int pixels, int multiple) {
    return multiple ? (pixels + multiple - 1) / multiple * multiple : pixels;
}

static void set_size(QccPlacement *p, int height, int width) {
    p->height = p->canvas_height = height;
    p->width = p->canvas_width = width;
}

/* Keeps the aspect, up to the rounding that --multiple asks for on the free sides. */
static void place_freely(const QccFraming *f, QccSize target, QccPlacement *p) {
    double height = p->frame_height, width = p->frame_width, over = 1, under = 1;
    if (target.height || target.width) {
        over = target.height ? target.height : target.width;
        under = target.height ? height : width;
    } else {
        if (f->resize.height) {
            over = f->resize.height;
            under = fmin(height, width);
        }
        if (f->max_side && fmax(height, width) * over / under > f->max_side) {
            over = f->max_side;
            under = fmax(height, width);
        }
    }
    int step = f->multiple ? f->multiple : 1;
    QccSize natural = {side(rint(floor(height * over / under) / step)) * step,
                       side(rint(floor(width * over / under) / step)) * step};
    target = fill_in(target, natural);
    set_size(p, target.height, target.width);
}

static void place_by_height(const QccFraming *f, QccSize target, QccPlacement *p) {
    int height = target.height ? target.height : p->frame_height;
    int width = side(ceil((double)height * p->frame_width / p->frame_height));
    int widest = target.width ? target.width : f->max_side;
    set_size(p, height, widest && width > widest ? widest : width);
    int padded = p->width > f->min_width ? p->width : f->min_width;
    p->canvas_width = target.width ? target.width : round_up(padded, f->multiple);
}

static void place_in_letterbox(const QccFraming *f, QccSize target, QccPlacement *p) {
    double scale = fmin(target.height ? (double)target.height / p->frame_height : INFINITY,
                        target.width ? (double)target.width / p->frame_width : INFINITY);
    scale = isinf(scale) ? 1 : scale;
    set_size(p, side(rint(p->frame_height * scale)), side(rint(p->frame_width * scale)));
    target = fill_in(target, (QccSize){p->height, p->width});
    p->canvas_height = round_up(target.height, f->fixed.height ? 0 : f->multiple);
    p->canvas_width = round_up(target.width, f->fixed.width ? 0 : f->multiple);
    p->top = f->keeps_origin ? 0 : (p->canvas_height - p->height) / 2;
    p->left = f->keeps_origin ? 0 : (p->canvas_width - p->width) / 2;
}

/* The size to scale to, with 0 for a side that follows from the frame. */
static QccSize target_size(const QccFraming *f) {
    QccSize preferred = square_if_single(f->default_size);
    if (!f->resize.height)
        return f->crop.height ? preferred : fill_in(f->fixed, preferred);
    if (f->resize.width)
        return f->resize;
    if (f->fit == QCC_FIT_HEIGHT)
        return (QccSize){f->resize.height, f->fixed.width};
    return f->fit ? square_if_single(f->resize) : (QccSize){0};
}

static bool crop_centre(QccSize crop, QccPlacement *p) {
    crop = fill_in(crop, (QccSize){p->canvas_height, p->canvas_width});
    if (crop.height > p->canvas_height || crop.width > p->canvas_width)
        return false;
    /* Halves go to the even offset, as in torchvision. */
    p->top -= (int)rint((p->canvas_height - crop.height) / 2.0);
    p->left -= (int)rint((p->canvas_width - crop.width) / 2.0);
    p->canvas_height = crop.height;
    p->canvas_width = crop.width;
    return true;
}

bool qcc_place(const QccFraming *f, int height, int width, QccPlacement *p) {
    *p = (QccPlacement){height, width};
    if (f->fit == QCC_FIT_HEIGHT)
        place_by_height(f, target_size(f), p);
    else if (f->fit == QCC_FIT_LETTERBOX)
        place_in_letterbox(f, target_size(f), p);
    else
        place_freely(f, target_size(f), p);
    bool by_shorter_side = f->resize.height && !f->resize.width && !f->fit;
    QccSize crop = fill_in(square_if_single(f->crop), by_shorter_side ? f->fixed : (QccSize){0});
    int64_t tallest = height > p->canvas_height ? height : p->canvas_height;
    return tallest * p->canvas_width <= QCC_MAX_PIXELS && crop_centre(crop, p);
}
