#include "compiler/data/image.h"

#include <setjmp.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

typedef struct {
    struct jpeg_decompress_struct info;
    struct jpeg_error_mgr errors;
    ImageDecoder *decoder;
    jmp_buf failure;
} Jpeg;

static void on_error(j_common_ptr info) {
    Jpeg *jpeg = (Jpeg *)info;
    if (info->err->msg_code == JWRN_JPEG_EOF)
        strcpy(jpeg->decoder->problem, "the file is truncated");
    else
        info->err->format_message(info, jpeg->decoder->problem);
    longjmp(jpeg->failure, 1);
}

/* libjpeg only warns when it makes pixels up. These three warnings leave the pixels intact. */
static void on_message(j_common_ptr info, int level) {
    int code = info->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL)
        on_error(info);
}

/* Inks are stored inverted, as Adobe's programs write them. */
static void from_cmyk(const uint8_t *inks, int width, uint8_t *rgb) {
    for (int x = 0; x < width; x++, inks += 4)
        for (int c = 0; c < 3; c++)
            *rgb++ = (uint8_t)((inks[c] * inks[3] + 127) / 255);
}

static void read_pixels(ImageDecoder *d, struct jpeg_decompress_struct *info) {
    bool cmyk = info->num_components == 4;
    info->out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(info);
    uint8_t *inks = arena_alloc(d->arena, (size_t)d->image.width, 4);
    while (info->output_scanline < info->output_height) {
        uint8_t *row = d->image.pixels + (size_t)info->output_scanline * (size_t)d->image.width * 3;
        jpeg_read_scanlines(info, cmyk ? &inks : &row, 1);
        if (cmyk)
            from_cmyk(inks, d->image.width, row);
    }
    jpeg_finish_decompress(info);
}

static bool decode(Jpeg *jpeg) {
    static const char exif[6] = "Exif";
    if (setjmp(jpeg->failure))
        return false;
    jpeg_create_decompress(&jpeg->info);
    jpeg_stdio_src(&jpeg->info, jpeg->decoder->stream);
    jpeg_save_markers(&jpeg->info, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg->info, TRUE);
    for (jpeg_saved_marker_ptr m = jpeg->info.marker_list; m; m = m->next)
        if (m->data_length > sizeof exif && memcmp(m->data, exif, sizeof exif) == 0)
            decoder_read_exif(jpeg->decoder,
                              (Bytes){m->data + sizeof exif, m->data_length - sizeof exif});
    if (!decoder_set_size(jpeg->decoder, jpeg->info.image_height, jpeg->info.image_width))
        return false;
    if (jpeg->decoder->arena)
        read_pixels(jpeg->decoder, &jpeg->info);
    return true;
}

bool decode_jpeg(ImageDecoder *d) {
    Jpeg jpeg = {.decoder = d};
    jpeg.info.err = jpeg_std_error(&jpeg.errors);
    jpeg.errors.error_exit = on_error;
    jpeg.errors.emit_message = on_message;
    bool ok = decode(&jpeg);
    jpeg_destroy_decompress(&jpeg.info);
    return ok;
}
