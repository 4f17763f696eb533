#include "compiler/data/image.h"

#include <inttypes.h>
#include <string.h>

/* Without an arena, it has no pixels. */
static Image image_create(Arena *arena, int height, int width) {
    return (Image){height, width,
                   arena ? arena_alloc(arena, (size_t)height * (size_t)width, 3) : NULL};
}

bool decoder_set_size(ImageDecoder *d, int64_t height, int64_t width) {
    if (height * width > IMAGE_MAX_PIXELS) {
        snprintf(d->problem, sizeof d->problem, "%" PRId64 "x%" PRId64 " is too many pixels",
                 height, width);
        return false;
    }
    d->image = image_create(d->arena, (int)height, (int)width);
    return true;
}

/* 0 beyond the end. */
static size_t exif_number(Bytes exif, size_t at, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; at + bytes <= exif.size && i < bytes; i++)
        value = value << 8 | exif.data[at + (exif.data[0] == 'M' ? i : bytes - 1 - i)];
    return value;
}

void decoder_read_exif(ImageDecoder *d, Bytes exif) {
    enum { ENTRY_BYTES = 12, ORIENTATION_TAG = 0x112 };
    size_t directory = exif_number(exif, 4, 4);
    for (size_t i = 0; i < exif_number(exif, directory, 2); i++) {
        size_t entry = directory + 2 + i * ENTRY_BYTES, value = exif_number(exif, entry + 8, 2);
        if (exif_number(exif, entry, 2) == ORIENTATION_TAG && value >= 1 && value <= 8)
            d->orientation = (int)value;
    }
}

static Image upright(Arena *arena, Image stored, int orientation) {
    bool swap = orientation >= 5;
    bool flip_x = orientation == 2 || orientation == 3 || orientation >= 7;
    bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    int height = swap ? stored.width : stored.height, width = swap ? stored.height : stored.width;
    if (orientation == 1 || !arena)
        return (Image){height, width, stored.pixels};
    Image image = image_create(arena, height, width);
    for (int64_t i = 0; i < (int64_t)height * width; i++) {
        int64_t y = swap ? i % width : i / width, x = swap ? i / width : i % width;
        y = flip_y ? stored.height - 1 - y : y;
        x = flip_x ? stored.width - 1 - x : x;
        memcpy(image.pixels + 3 * i, stored.pixels + 3 * (y * stored.width + x), 3);
    }
    return image;
}

bool image_read(Arena *arena, const char *path, Image *image, Diag *diag) {
    ImageDecoder d = {arena, file_open(path, diag), .orientation = 1};
    if (!d.stream)
        return false;
    int first = ungetc(fgetc(d.stream), d.stream);
    strcpy(d.problem, first == EOF ? "the file is empty" : "it is neither a JPEG nor a PNG");
    bool ok = first == 0xff ? decode_jpeg(&d) : first == 0x89 && decode_png(&d);
    fclose(d.stream);
    if (!ok)
        return diag_file_error(diag, path, "cannot read the image: %s", d.problem);
    *image = upright(arena, d.image, d.orientation);
    return true;
}

bool image_read_size(const char *path, Image *image, Diag *diag) {
    return image_read(NULL, path, image, diag);
}
