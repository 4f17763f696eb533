/* JPEG and PNG files as upright 8-bit pixels. */
#ifndef QCC_COMPILER_DATA_IMAGE_H
#define QCC_COMPILER_DATA_IMAGE_H

#include "ir/file.h"

/* Rows of interleaved RGB. */
typedef struct {
    int height, width;
    uint8_t *pixels;
} Image;

#define IMAGE_MAX_PIXELS ((int64_t)1 << 28)

/* Alpha is dropped, and the EXIF orientation is applied. */
bool image_read(Arena *arena, const char *path, Image *image, Diag *diag);
/* The size that image_read would give, without the pixels. */
bool image_read_size(const char *path, Image *image, Diag *diag);

/* Between image.c and the decoders. */
typedef struct {
    Arena *arena; /* NULL: stop after the header */
    FILE *stream;
    Image image;     /* as stored */
    int orientation; /* EXIF's, 1 to 8 */
    char problem[256];
} ImageDecoder;

bool decode_jpeg(ImageDecoder *d);
bool decode_png(ImageDecoder *d);
/* Checks the size, and makes room for the pixels if they are wanted. */
bool decoder_set_size(ImageDecoder *d, int64_t height, int64_t width);
/* Takes the orientation from EXIF data, which starts with a TIFF header. */
void decoder_read_exif(ImageDecoder *d, Bytes exif);

#endif
