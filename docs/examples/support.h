/* What the larger examples share. Any failure is printed and ends the program. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <qcc/frame.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    unsigned char *rgb; /* to free */
    int height, width;
} Photo;

/* JPEG or PNG. Unlike qcc, it ignores an EXIF orientation. */
Photo photo_read(const char *path);
void photo_write_png(const Photo *photo, const char *path);

/* In pixels, without `right` and `bottom`. */
typedef struct {
    int left, top, right, bottom;
} Box;

/* A part of the photo, which is not copied. */
QccFrame photo_part(const Photo *photo, Box box);
QccFrame photo_whole(const Photo *photo);
/* The part of the photo that these corners of the model's input show, with at least one pixel. */
Box box_in_photo(const QccPlacement *p, double left, double top, double right, double bottom);

/* Runs a model of one image input and one float output, on one thread of the program. */
typedef struct {
    const QccFraming *framing;
    QccInstance *instance;
    QccTensor in, out;
    QccPlacement placement; /* of the last frame */
} Runner;

QccModel *model_open(const QccProgram *program, const char *weights);
Runner runner_create(QccModel *model, const QccFraming *framing, int threads);
/* Returns the output, whose shape is in `out`. */
const float *runner_run(Runner *r, QccFrame frame);
void runner_free(Runner *r);

void *grow(void *memory, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
