#include "compiler/data/image.h"

#include <png.h>

static void on_error(png_structp png, png_const_charp message) {
    ImageDecoder *d = png_get_error_ptr(png);
    snprintf(d->problem, sizeof d->problem, "%s",
             feof(d->stream) ? "the file is truncated" : message);
    png_longjmp(png, 1);
}

/* Warnings are about colour profiles and other chunks that are not used. */
static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void read_pixels(ImageDecoder *d, png_structp png, png_infop info) {
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
    png_bytep *rows = NEW_ARRAY(d->arena, png_bytep, d->image.height);
    for (int y = 0; y < d->image.height; y++)
        rows[y] = d->image.pixels + (size_t)y * (size_t)d->image.width * 3;
    png_read_image(png, rows);
    png_read_end(png, NULL);
}

static bool decode(ImageDecoder *d, png_structp png, png_infop info) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, d->stream);
    png_read_info(png, info);
    png_bytep exif;
    png_uint_32 exif_bytes;
    if (png_get_eXIf_1(png, info, &exif_bytes, &exif))
        decoder_read_exif(d, (Bytes){exif, exif_bytes});
    if (!decoder_set_size(d, png_get_image_height(png, info), png_get_image_width(png, info)))
        return false;
    if (d->arena)
        read_pixels(d, png, info);
    return true;
}

bool decode_png(ImageDecoder *d) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, d, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = info && decode(d, png, info);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}
