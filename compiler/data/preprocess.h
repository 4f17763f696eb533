/* The settings that turn a photo into a tensor, and the values of --feed. */
#ifndef QCC_COMPILER_DATA_PREPROCESS_H
#define QCC_COMPILER_DATA_PREPROCESS_H

#include "compiler/data/data.h"

typedef enum { INPUT_UNSET, INPUT_F32, INPUT_U8 } InputType;
typedef enum { COLOR_UNSET, COLOR_RGB, COLOR_BGR, COLOR_GRAY } Color;
typedef enum { LAYOUT_UNSET, LAYOUT_NCHW, LAYOUT_NHWC } ImageLayout;

/* One for all channels, or one for each. */
typedef struct {
    int count;
    double items[3];
} ChannelValues;

typedef struct {
    const char *name;
    const char *values; /* numbers between commas */
    bool remembered;    /* by a bundle, so data that holds this input comes first */
} FeedValue;

/* All zeros gives the defaults. */
struct Preprocess {
    QccSize resize, crop; /* "N" leaves the width 0 */
    QccSize default_size; /* without `resize`, for the extents that the model leaves free */
    int fit;              /* a QccFit */
    int color, layout, input_type; /* of the enums above */
    int filter;                    /* 0, or a QccFilter + 1 */
    int min_width, max_side, multiple;
    ChannelValues mean, std, pad_color;
    LIST(FeedValue) feeds;
};

/* Sets what the flag --KEY does, where "color" takes rgb, bgr or gray. Returns NULL, or what a
 * valid value looks like. */
const char *preprocess_set(Arena *arena, Preprocess *p, const char *key, const char *value);
/* What is set, as preprocess_set takes it. */
typedef struct {
    const char *key, *value;
} SpelledSetting;
typedef LIST(SpelledSetting) Spelled;
Spelled preprocess_spell(Arena *arena, const Preprocess *p);
/* Whether any setting but a feed is given. */
bool preprocess_is_for_images(const Preprocess *p);
/* Whether the model itself normalises an input of this type, as after --input-type u8. */
static inline bool preprocess_is_compiled_in(const Preprocess *p, Elem elem) {
    return p->input_type == INPUT_U8 && elem == ELEM_U8;
}
/* Fills in what `p` leaves unset. */
void preprocess_inherit(Arena *arena, Preprocess *p, const Preprocess *defaults);
bool preprocess_from_json(Arena *arena, json_t *json, Preprocess *p, Diag *diag);
/* Inherits from the infer_cfg.yml or inference.yml that lies with the model, if there is one. */
bool preprocess_inherit_paddle(Arena *arena, Preprocess *p, const char *model, Diag *diag);

#endif
