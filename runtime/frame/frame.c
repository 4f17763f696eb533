/* Checks a frame, takes it through the steps, and writes the sample. */
#include "qcc/arithmetic.h"
#include "runtime/error.h"
#include "runtime/frame/steps.h"

#include <stdlib.h>

/* The bytes in a pixel, and where red, green and blue are among them. */
static const struct {
    int bytes, at[3];
} layouts[] = {
    [QCC_PIXELS_RGB] = {3, {0, 1, 2}},  [QCC_PIXELS_BGR] = {3, {2, 1, 0}},
    [QCC_PIXELS_GRAY] = {1, {0, 0, 0}}, [QCC_PIXELS_RGBA] = {4, {0, 1, 2}},
    [QCC_PIXELS_BGRA] = {4, {2, 1, 0}},
};

static QccStatus check_frame(const QccFrame *frame, QccError *error) {
    if ((unsigned)frame->pixels >= sizeof layouts / sizeof layouts[0])
        return qcc_fail(error, QCC_BAD_ARGUMENT, "the frame's pixels are %d, which is no QccPixels",
                        (int)frame->pixels);
    if (frame->height < 1 || frame->width < 1 ||
        (int64_t)frame->height * frame->width > QCC_MAX_PIXELS)
        return qcc_fail(error, QCC_BAD_SHAPE, "the frame is %dx%d, but must have 1 to 2^28 pixels",
                        frame->height, frame->width);
    ptrdiff_t row = (ptrdiff_t)frame->width * layouts[frame->pixels].bytes;
    if (frame->row_stride && frame->row_stride < row && frame->row_stride > -row)
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "the frame's row stride is %td, but a row has %td bytes", frame->row_stride,
                        row);
    return QCC_OK;
}

static void set_shape(const QccFraming *f, const QccPlacement *p, QccTensor *input) {
    input->rank = f->rank;
    input->shape[0] = 1;
    if (f->channel_axis >= 0)
        input->shape[f->channel_axis] = f->channels;
    if (f->height_axis >= 0) {
        input->shape[f->height_axis] = p->canvas_height;
        input->shape[f->height_axis + 1] = p->canvas_width;
    } else {
        input->shape[1] = (int64_t)p->canvas_height * p->canvas_width;
    }
}

QccStatus qcc_frame_prepare(const QccFraming *framing, const QccFrame *frame, QccTensor *input,
                            QccPlacement *placement, QccError *error) {
    if (!framing || !frame || !input)
        return qcc_fail(error, QCC_BAD_ARGUMENT, "a framing, a frame and an input are needed");
    QccStatus status = check_frame(frame, error);
    if (status != QCC_OK)
        return status;
    QccPlacement p;
    bool placed = qcc_place(framing, frame->height, frame->width, &p);
    if (placement)
        *placement = p;
    if (!placed)
        return qcc_fail(error, QCC_BAD_SHAPE,
                        "the %dx%d frame becomes %dx%d, which is too large or less than the crop",
                        frame->height, frame->width, p.canvas_height, p.canvas_width);
    set_shape(framing, &p, input);
    input->capacity = (size_t)p.canvas_height * (size_t)p.canvas_width * (size_t)framing->channels;
    return QCC_OK;
}

/* BT.601 luma in 16-bit fixed point. */
static bool turn_gray(QccPlane *plane, QccPixels pixels) {
    QccPlane in = *plane;
    const int *at = layouts[pixels].at;
    uint8_t *to = qcc_plane_create((QccPlane){NULL, 0, in.height, in.width, 1}, plane);
    for (int64_t y = 0; to && y < in.height; y++)
        for (int64_t x = 0; x < in.width; x++) {
            const uint8_t *p = in.data + y * in.stride + x * in.channels;
            *to++ =
                (uint8_t)((p[at[0]] * 19595 + p[at[1]] * 38470 + p[at[2]] * 7471 + 32768) >> 16);
        }
    return to != NULL;
}

/* One channel of the sample, and the 256 levels that bytes become in it. Level 256 pads. */
enum { PADDING = 256 };
typedef struct {
    char *to;
    size_t size, step; /* in bytes */
    union {
        float f32;
        int32_t i32;
        int64_t i64;
        uint8_t u8;
    } levels[PADDING + 1];
} Channel;

static void set_levels(const QccFraming *f, int c, Channel *channel) {
    for (int i = 0; i <= PADDING; i++) {
        int whole = i < PADDING ? i : (int)f->padding[c];
        if (f->type == QCC_F32)
            channel->levels[i].f32 =
                i < PADDING ? qcc_normalize_pixel(i, f->mean[c], f->std[c]) : f->padding[c];
        else if (f->type == QCC_I64)
            channel->levels[i].i64 = whole;
        else if (f->type == QCC_I32)
            channel->levels[i].i32 = whole;
        else
            channel->levels[i].u8 = (uint8_t)whole;
    }
}

static inline void put_sized(size_t size, Channel *c, const uint8_t *from, int64_t step,
                             int64_t count) {
    char *to = c->to;
    size_t to_step = c->step;
    for (int64_t i = 0; i < count; i++, to += to_step)
        memcpy(to, &c->levels[from ? from[i * step] : PADDING], size);
    c->to = to;
}

/* Writes the next `count` elements of the channel, or pads if `from` is NULL. */
static void put(Channel *c, const uint8_t *from, int64_t step, int64_t count) {
    if (c->size == 1)
        put_sized(1, c, from, step, count);
    else if (c->size == 4)
        put_sized(4, c, from, step, count);
    else
        put_sized(8, c, from, step, count);
}

/* `shown` is the part of the scaled frame that lies on the canvas. */
static void render(const QccFraming *f, const QccPlacement *p, const QccPlane *shown,
                   QccPixels pixels, char *sample) {
    size_t size = qcc_type_size(f->type), area = (size_t)p->canvas_height * (size_t)p->canvas_width;
    bool interleaved = f->channel_axis > f->height_axis;
    int64_t top = qcc_max(p->top, 0), left = qcc_max(p->left, 0);
    for (int c = 0; c < f->channels; c++) {
        Channel channel = {sample + (size_t)c * size * (interleaved ? 1 : area), size,
                           size * (size_t)(interleaved ? f->channels : 1)};
        set_levels(f, c, &channel);
        int source = layouts[pixels].at[f->pixels == QCC_PIXELS_BGR ? 2 - c : c];
        for (int64_t y = -top; y < p->canvas_height - top; y++) {
            bool inside = y >= 0 && y < shown->height;
            put(&channel, NULL, 0, inside ? left : p->canvas_width);
            if (!inside)
                continue;
            put(&channel, shown->data + y * shown->stride + source, shown->channels, shown->width);
            put(&channel, NULL, 0, p->canvas_width - left - shown->width);
        }
    }
}

static QccSpan on_canvas(int scaled, int offset, int canvas) {
    return (QccSpan){qcc_max(-offset, 0), qcc_min(scaled, canvas - offset)};
}

static bool fill(const QccFraming *f, const QccFrame *frame, const QccPlacement *p, void *sample) {
    int bytes = layouts[frame->pixels].bytes;
    ptrdiff_t stride = frame->row_stride ? frame->row_stride : (ptrdiff_t)frame->width * bytes;
    QccPlane whole = {frame->data, stride, frame->height, frame->width, bytes}, shown = {0};
    QccSpan rows = on_canvas(p->height, p->top, p->canvas_height);
    QccSpan columns = on_canvas(p->width, p->left, p->canvas_width);
    bool gray = f->pixels == QCC_PIXELS_GRAY, ok = true;
    if (rows.begin < rows.end && columns.begin < columns.end)
        ok = (!gray || bytes == 1 || turn_gray(&whole, frame->pixels)) &&
             qcc_resample(&whole, p, f->filter, rows, columns, &shown);
    if (ok)
        render(f, p, &shown, gray ? QCC_PIXELS_GRAY : frame->pixels, sample);
    free(whole.memory);
    free(shown.memory);
    return ok;
}

QccStatus qcc_frame_fit(const QccFraming *framing, const QccFrame *frame, QccTensor *input,
                        QccPlacement *placement, QccError *error) {
    if (!frame || !frame->data || !input || !input->data)
        return qcc_fail(error, QCC_BAD_ARGUMENT, "a frame and an input are needed, both with data");
    QccTensor needed = {0};
    QccPlacement p = {0};
    QccStatus status = qcc_frame_prepare(framing, frame, &needed, &p, error);
    if (status != QCC_OK)
        return status;
    if (input->capacity < needed.capacity)
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "the input has a capacity of %zu elements, but the frame needs %zu; "
                        "qcc_frame_prepare tells the size",
                        input->capacity, needed.capacity);
    if (!fill(framing, frame, &p, input->data))
        return qcc_fail(error, QCC_NO_MEMORY, "there is no memory to resize the frame in");
    set_shape(framing, &p, input);
    if (placement)
        *placement = p;
    return QCC_OK;
}
