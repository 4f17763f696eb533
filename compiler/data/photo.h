/* A photo as one sample of a model's input. */
#ifndef QCC_COMPILER_DATA_PHOTO_H
#define QCC_COMPILER_DATA_PHOTO_H

#include "compiler/data/image.h"
#include "compiler/data/preprocess.h"

/* How an input holds an image. */
typedef struct {
    const Preprocess *settings;
    int channels;
    bool channels_last;
    bool batched;      /* axis 0 is not part of the image */
    int height_axis;   /* the width's follows it; -1 if the image is flattened */
    int channel_axis;  /* -1 if there is none */
    Size fixed;        /* 0 where the model leaves it free */
    bool keeps_origin; /* a letterbox pads only right and below */
} PhotoFormat;

/* False if the input's shape is not that of an image. */
bool photo_format(const Type *input, const Preprocess *settings, PhotoFormat *format);
/* False if the photo is smaller than the crop, or the result is absurdly large. */
bool photo_place(const PhotoFormat *format, int height, int width, Placement *placement);
/* Fills `sample`, which has room for the canvas and starts as zeros. */
void photo_render(Arena *arena, const PhotoFormat *format, const Placement *placement, Image image,
                  Tensor *sample);

/* Whether an input of this name and type tells a detector about the photo's size. */
bool photo_describes(const Port *input);
/* Fills one row of such an input. */
void photo_describe(const Port *input, const Placement *placement, Tensor *row);

#endif
