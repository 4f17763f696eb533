/* How a model's inputs hold a photo and tell its size. The runtime does the resizing. */
#ifndef QCC_COMPILER_DATA_PHOTO_H
#define QCC_COMPILER_DATA_PHOTO_H

#include "compiler/data/preprocess.h"

/* False if the input's shape is not that of an image. */
bool photo_format(const Type *input, const Preprocess *settings, QccFraming *framing);
/* The same for one of a model's inputs, whose others may bear on it. */
bool photo_input(const Ports *inputs, int index, const Preprocess *settings, QccFraming *framing);

/* Whether an input of this name and type tells a detector about the photo's size. */
bool photo_describes(const Port *input);
/* Fills one row of such an input. */
void photo_describe(const Port *input, const QccPlacement *placement, Tensor *row);

#endif
