#include "compiler/data/preprocess.h"

#include "compiler/data/text.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_SIDE = 16384 };

typedef struct Setting Setting;

/* A kind of value, between its field, the command line's text and JSON. */
typedef struct {
    size_t bytes;
    bool (*parse)(Arena *arena, const Setting *s, const char *text, void *field);
    json_t *(*to_json)(const Setting *s, const void *field);
} Kind;

struct Setting {
    const char *key;
    const Kind *kind;
    size_t offset;
    const char *expected;
    const char *choices[4];
};

static bool parse_side(const char *text, char **end, int *side) {
    long value = strtol(text, end, 10);
    *side = (int)value;
    return value >= 1 && value <= LARGEST_SIDE;
}

static bool parse_pixels(Arena *arena, const Setting *s, const char *text, void *field) {
    (void)arena, (void)s;
    char *end;
    return parse_side(text, &end, field) && !*end;
}

static bool parse_size(Arena *arena, const Setting *s, const char *text, void *field) {
    QccSize *size = field;
    char *end;
    size->width = 0;
    return parse_side(text, &end, &size->height) &&
           (!*end || (strchr("xX,", *end) && parse_pixels(arena, s, end + 1, &size->width)));
}

static bool parse_choice(Arena *arena, const Setting *s, const char *text, void *field) {
    (void)arena;
    for (int i = 0; s->choices[i]; i++)
        if (strcmp(text, s->choices[i]) == 0) {
            *(int *)field = i + 1;
            return true;
        }
    return false;
}

/* A number, or a fraction such as 1/255. */
static bool parse_fraction(Arena *arena, const char *text, double *value) {
    const char *slash = strchr(text, '/');
    double divisor = 1;
    if (slash && (!text_to_number(slash + 1, &divisor) || divisor < 1e-30))
        return false;
    bool ok = text_to_number(arena_strndup(arena, text, strcspn(text, "/")), value);
    *value /= divisor;
    return ok && *value > -1e30 && *value < 1e30;
}

static bool parse_channels(Arena *arena, const Setting *s, const char *text, void *field) {
    ChannelValues *values = field;
    Strings fields = text_fields(arena, text);
    if (fields.count != 1 && fields.count != 3)
        return false;
    values->count = fields.count;
    for (int i = 0; i < fields.count; i++)
        if (!parse_fraction(arena, fields.items[i], &values->items[i]) ||
            (s->offset == offsetof(Preprocess, std) && values->items[i] < 1e-30))
            return false;
    return true;
}

static json_t *pixels_to_json(const Setting *s, const void *field) {
    (void)s;
    return json_integer(*(const int *)field);
}

static json_t *size_to_json(const Setting *s, const void *field) {
    (void)s;
    const QccSize *size = field;
    return size->width ? json_pack("[ii]", size->height, size->width) : json_integer(size->height);
}

static json_t *choice_to_json(const Setting *s, const void *field) {
    return json_string(s->choices[*(const int *)field - 1]);
}

static json_t *channels_to_json(const Setting *s, const void *field) {
    (void)s;
    const ChannelValues *values = field;
    json_t *list = json_array();
    for (int i = 0; i < values->count; i++)
        json_array_append_new(list, json_real(values->items[i]));
    return list;
}

static const Kind pixels = {sizeof(int), parse_pixels, pixels_to_json};
static const Kind size = {sizeof(QccSize), parse_size, size_to_json};
static const Kind choice = {sizeof(int), parse_choice, choice_to_json};
static const Kind channels = {sizeof(ChannelValues), parse_channels, channels_to_json};

#define AT(field) offsetof(Preprocess, field)
#define SIZE "N or HxW, each from 1 to 16384"
#define PIXELS "a number of pixels from 1 to 16384"

static const Setting settings[] = {
    {"resize", &size, AT(resize), SIZE},
    {"crop", &size, AT(crop), SIZE},
    {"default-size", &size, AT(default_size), SIZE},
    {"fit", &choice, AT(fit), "stretch, height or letterbox", {"stretch", "height", "letterbox"}},
    {"color", &choice, AT(color), "rgb, bgr or gray", {"rgb", "bgr", "gray"}},
    {"layout", &choice, AT(layout), "nchw or nhwc", {"nchw", "nhwc"}},
    {"filter", &choice, AT(filter), "bilinear or bicubic", {"bilinear", "bicubic"}},
    {"input-type", &choice, AT(input_type), "f32 or u8", {"f32", "u8"}},
    {"min-width", &pixels, AT(min_width), PIXELS},
    {"max-side", &pixels, AT(max_side), PIXELS},
    {"multiple", &pixels, AT(multiple), PIXELS},
    {"mean", &channels, AT(mean), "one or three numbers, as in 0.485,0.456,0.406"},
    {"std", &channels, AT(std), "one or three positive numbers, as in 0.229,0.224,0.225"},
    {"pad-color", &channels, AT(pad_color), "one or three numbers, as in 114/255"},
};

/* Every kind starts with an int that is 0 until it is set. */
static const void *field_if_set(const Preprocess *p, const Setting *s) {
    const void *field = (const char *)p + s->offset;
    return *(const int *)field ? field : NULL;
}

bool preprocess_is_for_images(const Preprocess *p) {
    for (const Setting *s = settings; s < settings + COUNT(settings); s++)
        if (field_if_set(p, s))
            return true;
    return false;
}

static FeedValue *find_feed(const Preprocess *p, const char *name) {
    for (int i = 0; i < p->feeds.count; i++)
        if (strcmp(p->feeds.items[i].name, name) == 0)
            return &p->feeds.items[i];
    return NULL;
}

static bool add_feed(Arena *arena, Preprocess *p, const char *text) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return false;
    Strings fields = text_fields(arena, equals + 1);
    double value;
    for (int i = 0; i < fields.count; i++)
        if (!text_to_number(fields.items[i], &value))
            return false;
    FeedValue feed = {arena_strndup(arena, text, (size_t)(equals - text)),
                      arena_strdup(arena, equals + 1)};
    FeedValue *earlier = find_feed(p, feed.name);
    if (earlier)
        *earlier = feed;
    else
        LIST_PUSH(arena, &p->feeds, feed);
    return fields.count > 0;
}

const char *preprocess_set(Arena *arena, Preprocess *p, const char *key, const char *value) {
    if (strcmp(key, "feed") == 0)
        return add_feed(arena, p, value) ? NULL : "NAME=VALUES, as in im_size=608,608";
    for (const Setting *s = settings; s < settings + COUNT(settings); s++)
        if (strcmp(s->key, key) == 0)
            return s->kind->parse(arena, s, value, (char *)p + s->offset) ? NULL : s->expected;
    return "a setting that this version of qcc knows";
}

void preprocess_inherit(Arena *arena, Preprocess *p, const Preprocess *defaults) {
    for (const Setting *s = settings; s < settings + COUNT(settings); s++)
        if (!field_if_set(p, s))
            memcpy((char *)p + s->offset, (const char *)defaults + s->offset, s->kind->bytes);
    for (int i = 0; i < defaults->feeds.count; i++) {
        FeedValue feed = defaults->feeds.items[i];
        feed.remembered = true;
        if (!find_feed(p, feed.name))
            LIST_PUSH(arena, &p->feeds, feed);
    }
}

json_t *preprocess_to_json(const Preprocess *p) {
    json_t *json = json_object();
    for (const Setting *s = settings; p && s < settings + COUNT(settings); s++)
        if (field_if_set(p, s))
            json_object_set_new(json, s->key, s->kind->to_json(s, field_if_set(p, s)));
    if (p && p->feeds.count) {
        json_t *feeds = json_object();
        for (int i = 0; i < p->feeds.count; i++)
            json_object_set_new(feeds, p->feeds.items[i].name,
                                json_string(p->feeds.items[i].values));
        json_object_set_new(json, "feed", feeds);
    }
    return json;
}

/* As the command line would spell it. */
static const char *json_as_text(Arena *arena, const json_t *json) {
    if (json_is_number(json)) {
        double x = json_number_value(json);
        const char *brief = arena_printf(arena, "%.15g", x);
        return strtod(brief, NULL) == x ? brief : arena_printf(arena, "%.17g", x);
    }
    if (json_is_string(json))
        return json_string_value(json);
    Strings items = {0};
    for (size_t i = 0; i < json_array_size(json); i++)
        LIST_PUSH(arena, &items, json_as_text(arena, json_array_get(json, i)));
    return joined_text(arena, items, ",");
}

Spelled preprocess_spell(Arena *arena, const Preprocess *p) {
    Spelled spelled = {0};
    for (const Setting *s = settings; s < settings + COUNT(settings); s++) {
        json_t *json = field_if_set(p, s) ? s->kind->to_json(s, field_if_set(p, s)) : NULL;
        if (json)
            LIST_PUSH(arena, &spelled,
                      (SpelledSetting){s->key, arena_strdup(arena, json_as_text(arena, json))});
        json_decref(json);
    }
    for (int i = 0; i < p->feeds.count; i++)
        LIST_PUSH(arena, &spelled,
                  (SpelledSetting){"feed", arena_printf(arena, "%s=%s", p->feeds.items[i].name,
                                                        p->feeds.items[i].values)});
    return spelled;
}

static bool set_stored(Arena *arena, Preprocess *p, const char *key, const char *text, Diag *diag) {
    const char *expected = preprocess_set(arena, p, key, text);
    return !expected ||
           diag_error(diag, "preprocess has %s '%s'; expected %s", key, text, expected);
}

bool preprocess_from_json(Arena *arena, json_t *json, Preprocess *p, Diag *diag) {
    const char *key;
    json_t *value;
    *p = (Preprocess){0};
    json_object_foreach(json, key, value) {
        if (strcmp(key, "feed") != 0 &&
            !set_stored(arena, p, key, json_as_text(arena, value), diag))
            return false;
    }
    json_object_foreach(json_object_get(json, "feed"), key, value) {
        const char *text = arena_printf(arena, "%s=%s", key, json_as_text(arena, value));
        if (!set_stored(arena, p, "feed", text, diag))
            return false;
    }
    return true;
}
