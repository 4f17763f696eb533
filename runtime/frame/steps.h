/* The steps from a frame to a sample. */
#ifndef QCC_RUNTIME_FRAME_STEPS_H
#define QCC_RUNTIME_FRAME_STEPS_H

#include "qcc/frame.h"
#include "runtime/kernel.h"

#define QCC_MAX_PIXELS ((int64_t)1 << 28)

/* False if the frame is smaller than the crop, or the result is absurdly large. */
bool qcc_place(const QccFraming *f, int height, int width, QccPlacement *p);

/* Rows of interleaved bytes. */
typedef struct {
    const uint8_t *data;
    ptrdiff_t stride;
    int64_t height, width, channels;
    void *memory; /* to free, if it is not a view */
} QccPlane;

/* Gives `to` the size of `like` with memory of its own, which it returns. */
uint8_t *qcc_plane_create(QccPlane like, QccPlane *to);
/* The `rows` and `columns` of `from` as scaled to the placement's size. Antialiased, with the same
 * bytes as Pillow's resize. False without memory. */
bool qcc_resample(const QccPlane *from, const QccPlacement *p, QccFilter filter, QccSpan rows,
                  QccSpan columns, QccPlane *to);

#endif
