/* Turns a camera frame or a decoded photo into a model's input, with the resize, crop and
 * normalisation that calibration used, to the bit. */
#ifndef QCC_FRAME_H
#define QCC_FRAME_H

#include "qcc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The bytes of one pixel, in order. Alpha is ignored. */
typedef enum {
    QCC_PIXELS_RGB,
    QCC_PIXELS_BGR,
    QCC_PIXELS_GRAY,
    QCC_PIXELS_RGBA,
    QCC_PIXELS_BGRA,
} QccPixels;

typedef struct {
    const void *data; /* the top row */
    int height, width;
    ptrdiff_t row_stride; /* in bytes: 0 if rows are adjacent, negative if they go upwards */
    QccPixels pixels;
} QccFrame;

/* Where a frame lies in the input: scaled to `height` by `width`, with its corner at `top` and
 * `left` of the canvas. A crop makes those negative. */
typedef struct {
    int frame_height, frame_width;
    int height, width, top, left;
    int canvas_height, canvas_width;
} QccPlacement;

typedef enum { QCC_FIT_UNSET, QCC_FIT_STRETCH, QCC_FIT_HEIGHT, QCC_FIT_LETTERBOX } QccFit;
typedef enum { QCC_FILTER_BILINEAR, QCC_FILTER_BICUBIC } QccFilter;

/* 0 for a side that is not given. */
typedef struct {
    int height, width;
} QccSize;

/* What a bundle's C file defines as NAME_framing: its image input, and qcc's image options. Zero
 * must stay a good value for each new field. */
typedef struct {
    int input; /* which of the model's */
    QccType type;
    int rank;
    int height_axis;  /* the width's follows it; -1 if the image is flattened */
    int channel_axis; /* -1 if there is none */
    int channels;
    QccPixels pixels; /* RGB, BGR or GRAY */
    QccSize fixed;    /* by the model */

    QccSize resize, crop;
    QccSize default_size; /* without `resize`, for the sides that the model leaves free */
    QccFit fit;
    QccFilter filter;
    int min_width, max_side, multiple;
    int keeps_origin; /* a letterbox pads only right and below */
    /* A float is (byte / 255 - mean) / std; an integer is the byte. Padding is stored as it is. */
    float mean[3], std[3], padding[3];
} QccFraming;

/* Sets the rank, shape and capacity of `input` to those of one sample made from a frame of this
 * size, and `placement`, which may be NULL. Touches no `data`. */
QccStatus qcc_frame_prepare(const QccFraming *framing, const QccFrame *frame, QccTensor *input,
                            QccPlacement *placement, QccError *error);
/* Fills the data of `input`, which has room for `capacity` elements, and sets its rank and shape.
 * Allocates working memory for the length of the call, unless the frame needs no resizing or
 * turning grey. */
QccStatus qcc_frame_fit(const QccFraming *framing, const QccFrame *frame, QccTensor *input,
                        QccPlacement *placement, QccError *error);

#ifdef __cplusplus
}
#endif

#endif
