/* The image settings in the YAML that PaddleDetection, PaddleClas and PaddleOCR export. */
#include "compiler/data/preprocess.h"
#include "compiler/data/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *path;
    yaml_document_t document;
    const yaml_node_t *step; /* the mapping of the step being read; may be NULL */
    Preprocess found;
    bool failed;
} Config;

static const char *scalar(const yaml_node_t *node) {
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static const yaml_node_t *child(Config *c, const yaml_node_t *map, const char *key) {
    if (!map || map->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++)
        if (strcmp(scalar(yaml_document_get_node(&c->document, pair->key)), key) == 0)
            return yaml_document_get_node(&c->document, pair->value);
    return NULL;
}

static const yaml_node_t *item(Config *c, const yaml_node_t *list, int index) {
    if (!list || list->type != YAML_SEQUENCE_NODE ||
        index >= list->data.sequence.items.top - list->data.sequence.items.start)
        return NULL;
    return yaml_document_get_node(&c->document, list->data.sequence.items.start[index]);
}

/* An element of one of the step's lists; a scalar stands for each element. Empty if absent. */
static const char *field(Config *c, const char *key, int index) {
    const yaml_node_t *node = child(c, c->step, key);
    const char *text = scalar(item(c, node, 0) ? item(c, node, index) : node);
    return strcmp(text, "null") == 0 ? "" : text;
}

static bool field_is(Config *c, const char *key, const char *value) {
    return strcasecmp(field(c, key, 0), value) == 0;
}

static void set(Config *c, const char *key, const char *value) {
    const char *expected = *value ? preprocess_set(c->arena, &c->found, key, value) : NULL;
    if (expected && !c->failed)
        diag_file_error(c->diag, c->path, "gives '%s' for --%s; expected %s", value, key, expected);
    c->failed |= expected != NULL;
}

static void set_size(Config *c, const char *setting, const char *key, int height, int width) {
    if (*field(c, key, height))
        set(c, setting,
            arena_printf(c->arena, "%sx%s", field(c, key, height), field(c, key, width)));
}

static void read_resize(Config *c) {
    set_size(c, "default-size", "target_size", 0, 1);
    if (field_is(c, "keep_ratio", "true"))
        set(c, "fit", "letterbox");
}

static void read_letterbox(Config *c) {
    set_size(c, "default-size", "target_size", 0, 1);
    set(c, "fit", "letterbox");
}

static void read_resize_image(Config *c) {
    set_size(c, "default-size", "size", 1, 0);
    set(c, "resize", field(c, "resize_short", 0));
}

static void read_crop(Config *c) {
    set_size(c, "crop", "size", 1, 0);
}

static void read_pad_stride(Config *c) {
    if (strtol(field(c, "stride", 0), NULL, 10) > 0)
        set(c, "multiple", field(c, "stride", 0));
}

static void read_decode(Config *c) {
    if (field_is(c, "img_mode", "BGR") || field_is(c, "to_rgb", "false"))
        set(c, "color", "bgr");
}

static void read_text_detector(Config *c) {
    set_size(c, "default-size", "image_shape", 0, 1);
    set(c, "max-side", "960");
    set(c, "max-side",
        field(c, field_is(c, "limit_type", "max") ? "limit_side_len" : "resize_long", 0));
    set(c, "multiple", "32");
}

static void read_text_line(Config *c) {
    set(c, "fit", "height");
    set(c, "resize", field(c, "image_shape", 1));
    set(c, "min-width", field(c, "image_shape", 2));
    set(c, "mean", "0.5");
    set(c, "std", "0.5");
}

/* (pixel * scale - mean) / std, restated for pixels in 0..1. */
static void read_normalize(Config *c) {
    char *end;
    double scale = strtod(field(c, "scale", 0), &end);
    scale /= *end == '/' ? strtod(end + 1, NULL) : 1;
    double range = field_is(c, "is_scale", "false") ? 255 : scale > 0 ? scale * 255 : 1;
    range = range > 0.9999 && range < 1.0001 ? 1 : range;
    static const char *const keys[] = {"mean", "std"};
    for (int k = 0; k < COUNT(keys); k++) {
        bool applies = !field_is(c, "norm_type", "none") && *field(c, keys[k], 0);
        const char *text = applies ? "" : arena_printf(c->arena, "%d/%.17g", k, range);
        for (int i = 0; applies && i < 3 && *field(c, keys[k], i); i++)
            text = arena_printf(c->arena, "%s %s/%.17g", text, field(c, keys[k], i), range);
        set(c, keys[k], text);
    }
}

/* A step without a reader needs no setting. */
static const struct {
    const char *name;
    void (*read)(Config *c);
} steps[] = {
    {"Resize", read_resize},
    {"LetterBoxResize", read_letterbox},
    {"ResizeImage", read_resize_image},
    {"CropImage", read_crop},
    {"PadStride", read_pad_stride},
    {"DecodeImage", read_decode},
    {"DetResizeForTest", read_text_detector},
    {"RecResizeImg", read_text_line},
    {"NormalizeImage", read_normalize},
    {"Normalize", read_normalize},
    {"Pad"},
    {"Permute"},
    {"ToCHWImage"},
    {"KeepKeys"},
};

/* A step is either {type: NAME, ...} or {NAME: {...}}. */
static void read_step(Config *c, const yaml_node_t *node) {
    const char *name = scalar(child(c, node, "type"));
    c->step = node;
    if (!*name && node->type == YAML_MAPPING_NODE &&
        node->data.mapping.pairs.start < node->data.mapping.pairs.top) {
        name = scalar(yaml_document_get_node(&c->document, node->data.mapping.pairs.start->key));
        c->step = child(c, node, name);
    }
    for (int i = 0; i < COUNT(steps); i++)
        if (strcmp(steps[i].name, name) == 0) {
            if (steps[i].read)
                steps[i].read(c);
            return;
        }
    if (!strstr(name, "LabelEncode"))
        diag_warning(c->diag, "%s has the step '%s', which qcc does not apply to images", c->path,
                     name);
}

/* libyaml takes time that is quadratic in the depth, and in the number of anchors. */
static bool check_limits(const Config *c, const char *text) {
    enum { MAX_DEPTH = 64, MAX_NAMES = 1024 };
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return diag_file_error(c->diag, c->path, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    int depth = 0, names = 0;
    for (yaml_token_t token; depth <= MAX_DEPTH && names <= MAX_NAMES &&
                             yaml_parser_scan(&parser, &token) && token.type != YAML_NO_TOKEN;) {
        yaml_token_type_t type = token.type;
        yaml_token_delete(&token);
        depth += type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN;
        depth -=
            depth && (type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN);
        names += type == YAML_ANCHOR_TOKEN || type == YAML_ALIAS_TOKEN;
    }
    yaml_parser_delete(&parser);
    return (depth <= MAX_DEPTH && names <= MAX_NAMES) ||
           diag_file_error(
               c->diag, c->path,
               "has brackets nested more than %d deep, or more than %d anchors and aliases",
               MAX_DEPTH, MAX_NAMES);
}

static bool read_config(Config *c) {
    const char *text = text_read(c->arena, c->path, c->diag);
    yaml_parser_t parser;
    if (!text || !check_limits(c, text) || !yaml_parser_initialize(&parser))
        return false;
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    bool parsed = yaml_parser_load(&parser, &c->document);
    if (!parsed)
        diag_file_error(c->diag, c->path, "line %zu: %s", parser.problem_mark.line + 1,
                        parser.problem);
    yaml_parser_delete(&parser);
    if (!parsed)
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(&c->document);
    const yaml_node_t *list = child(c, root, "Preprocess");
    list = list ? list : child(c, child(c, root, "PreProcess"), "transform_ops");
    if (!list)
        diag_warning(c->diag, "%s has no list 'Preprocess', and so gives no image settings",
                     c->path);
    for (int i = 0; item(c, list, i); i++)
        read_step(c, item(c, list, i));
    yaml_document_delete(&c->document);
    return !c->failed;
}

bool preprocess_inherit_paddle(Arena *arena, Preprocess *p, const char *model, Diag *diag) {
    static const char *const names[] = {"infer_cfg.yml", "inference.yml"};
    const char *folder = path_is_folder(model) ? model : path_folder(arena, model);
    for (int i = 0; i < COUNT(names); i++) {
        Config c = {arena, diag, path_join(arena, folder, names[i])};
        if (!path_is_file(c.path))
            continue;
        if (!read_config(&c))
            return false;
        diag_note(diag, "image settings that no flag gives come from %s", c.path);
        preprocess_inherit(arena, p, &c.found);
        break;
    }
    return true;
}
