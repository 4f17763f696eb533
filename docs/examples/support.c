#include "support.h"

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h> /* needs stdio.h first */

static void fail(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    exit(1);
}

void *grow(void *memory, size_t bytes) {
    memory = realloc(memory, bytes ? bytes : 1);
    if (!memory)
        fail("error", "out of memory");
    return memory;
}

static Photo photo_create(unsigned height, unsigned width) {
    return (Photo){grow(NULL, (size_t)height * width * 3), (int)height, (int)width};
}

/* libjpeg itself prints and exits on a bad file. */
static Photo read_jpeg(FILE *file) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&jpeg);
    jpeg_stdio_src(&jpeg, file);
    jpeg_read_header(&jpeg, TRUE);
    jpeg.out_color_space = JCS_RGB;
    jpeg_start_decompress(&jpeg);
    Photo photo = photo_create(jpeg.output_height, jpeg.output_width);
    while (jpeg.output_scanline < jpeg.output_height) {
        JSAMPROW row = photo.rgb + (size_t)jpeg.output_scanline * jpeg.output_width * 3;
        jpeg_read_scanlines(&jpeg, &row, 1);
    }
    jpeg_destroy_decompress(&jpeg);
    return photo;
}

static Photo read_png(FILE *file, const char *path) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_stdio(&png, file))
        fail(path, png.message);
    png.format = PNG_FORMAT_RGB;
    Photo photo = photo_create(png.height, png.width);
    if (!png_image_finish_read(&png, &(png_color){255, 255, 255}, photo.rgb, 0, NULL))
        fail(path, png.message);
    return photo;
}

Photo photo_read(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        fail(path, "cannot be opened");
    Photo photo = ungetc(getc(file), file) == 0xff ? read_jpeg(file) : read_png(file, path);
    fclose(file);
    return photo;
}

void photo_write_png(const Photo *photo, const char *path) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (unsigned)photo->width,
                     .height = (unsigned)photo->height,
                     .format = PNG_FORMAT_RGB};
    if (!png_image_write_to_file(&png, path, 0, photo->rgb, 0, NULL))
        fail(path, png.message);
}

QccFrame photo_part(const Photo *photo, Box box) {
    ptrdiff_t stride = (ptrdiff_t)photo->width * 3;
    return (QccFrame){photo->rgb + box.top * stride + (ptrdiff_t)box.left * 3, box.bottom - box.top,
                      box.right - box.left, stride, QCC_PIXELS_RGB};
}

QccFrame photo_whole(const Photo *photo) {
    return photo_part(photo, (Box){0, 0, photo->width, photo->height});
}

static int clamp(double value, int least, int most) {
    return (int)fmin(fmax(round(value), least), most);
}

Box box_in_photo(const QccPlacement *p, double left, double top, double right, double bottom) {
    double across = (double)p->frame_width / p->width, down = (double)p->frame_height / p->height;
    Box box;
    box.left = clamp((left - p->left) * across, 0, p->frame_width - 1);
    box.top = clamp((top - p->top) * down, 0, p->frame_height - 1);
    box.right = clamp((right - p->left) * across, box.left + 1, p->frame_width);
    box.bottom = clamp((bottom - p->top) * down, box.top + 1, p->frame_height);
    return box;
}

QccModel *model_open(const QccProgram *program, const char *weights) {
    QccModel *model;
    QccError error;
    if (qcc_model_load(program, weights, &model, &error))
        fail("error", error.message);
    return model;
}

Runner runner_create(QccModel *model, const QccFraming *framing, int threads) {
    Runner r = {.framing = framing};
    QccError error;
    if (qcc_instance_create(model, threads, &r.instance, &error))
        fail("error", error.message);
    return r;
}

const float *runner_run(Runner *r, QccFrame frame) {
    QccError error;
    if (qcc_frame_prepare(r->framing, &frame, &r->in, NULL, &error) ||
        qcc_prepare(r->instance, &r->in, &r->out, &error))
        fail("error", error.message);
    r->in.data = grow(r->in.data, r->in.capacity * qcc_type_size(r->framing->type));
    r->out.data = grow(r->out.data, r->out.capacity * sizeof(float));
    if (qcc_frame_fit(r->framing, &frame, &r->in, &r->placement, &error) ||
        qcc_run(r->instance, &r->in, &r->out, &error))
        fail("error", error.message);
    return r->out.data;
}

void runner_free(Runner *r) {
    qcc_instance_free(r->instance);
    free(r->in.data);
    free(r->out.data);
}
