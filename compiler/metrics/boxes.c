#include "compiler/metrics/boxes.h"

#include "compiler/data/folder.h"
#include "compiler/metrics/labels.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static bool parse_yolo_row(Arena *arena, const char *row, double v[5]) {
    Strings fields = text_fields(arena, row);
    for (int i = 0; i < fields.count; i++)
        if (i >= 5 || !text_to_number(fields.items[i], &v[i]) || v[i] < (i ? -0.5 : 0) ||
            v[i] > (i ? 1.5 : INT32_MAX))
            return false;
    return fields.count == 5 && v[0] == floor(v[0]);
}

static bool read_yolo_file(const Scoring *s, const char *path, int64_t sample, Boxes *boxes) {
    Lines rows;
    if (!text_read_rows(s->arena, path, &rows, s->diag))
        return false;
    for (int i = 0; i < rows.count; i++) {
        const char *row = rows.items[i].text;
        double v[5];
        if (parse_yolo_row(s->arena, row, v))
            LIST_PUSH(s->arena, boxes,
                      (Box){sample,
                            (int64_t)v[0] + s->options->label_offset,
                            {v[1] - v[3] / 2, v[2] - v[4] / 2, v[1] + v[3] / 2, v[2] + v[4] / 2},
                            .order = boxes->count});
        else if (i > 0 || strpbrk(row, "0123456789"))
            return diag_file_error(s->diag, path,
                                   "line %d: '%.100s' is not `class cx cy w h` with the box in "
                                   "fractions of the image",
                                   rows.items[i].number, row);
    }
    return true;
}

static bool read_yolo(SampleNames *names, Boxes *boxes) {
    const Scoring *s = names->scoring;
    Strings paths;
    if (!folder_list(s->arena, s->options->labels, &paths, s->diag))
        return false;
    for (int i = 0; i < paths.count; i++) {
        const char *file = path_base(paths.items[i]);
        if (!path_has_extension(file, ".txt") || strcasecmp(file, "classes.txt") == 0)
            continue;
        int64_t sample;
        const char *stem = arena_strndup(s->arena, file, strlen(file) - strlen(".txt"));
        if (!sample_names_claim(names, stem, file, &sample) ||
            (sample >= 0 && !read_yolo_file(s, paths.items[i], sample, boxes)))
            return false;
    }
    if (sample_names_check_all_claimed(names))
        return true;
    diag_note(s->diag, "a photo without objects needs an empty .txt file");
    return false;
}

/* Ids are numbers or strings. */
static const char *id_at(Arena *arena, const json_t *object, const char *key) {
    const json_t *id = json_object_get(object, key);
    return json_is_number(id)
               ? arena_printf(arena, "%.17g", json_number_value(id))
               : arena_strdup(arena, json_is_string(id) ? json_string_value(id) : "");
}

static bool read_coco_images(SampleNames *names, const json_t *images, Map *samples) {
    Arena *arena = names->scoring->arena;
    for (size_t i = 0; i < json_array_size(images); i++) {
        const json_t *image = json_array_get(images, i);
        int64_t *sample = NEW(arena, int64_t);
        if (!sample_names_claim(names, id_at(arena, image, "file_name"),
                                arena_printf(arena, "images[%zu]", i), sample))
            return false;
        map_put(arena, samples, id_at(arena, image, "id"), sample);
    }
    return sample_names_check_all_claimed(names);
}

/* Models number the categories from 0 in the order of their ids, without COCO's gaps. */
static int64_t category_index(const json_t *categories, const json_t *id) {
    int64_t below = 0;
    bool listed = false;
    for (size_t i = 0; json_is_number(id) && i < json_array_size(categories); i++) {
        double other = json_number_at(json_array_get(categories, i), "id");
        below += other < json_number_value(id);
        listed |= other == json_number_value(id);
    }
    return listed ? below : -1;
}

static bool read_coco_document(SampleNames *names, const json_t *root, Boxes *boxes) {
    const Scoring *s = names->scoring;
    const json_t *images = json_object_get(root, "images"),
                 *list = json_object_get(root, "annotations");
    const json_t *categories = json_object_get(root, "categories");
    Map samples = {0};
    if (!json_is_array(images) || !json_is_array(list) || !json_is_array(categories))
        return diag_file_error(s->diag, s->options->labels,
                               "lacks COCO's lists of images, annotations and categories");
    if (!read_coco_images(names, images, &samples))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i), *crowd = json_object_get(entry, "iscrowd");
        const int64_t *sample = map_get(&samples, id_at(s->arena, entry, "image_id"));
        int64_t category = category_index(categories, json_object_get(entry, "category_id"));
        double x, y, w, h;
        if (json_unpack(json_object_get(entry, "bbox"), "[FFFF!]", &x, &y, &w, &h) != 0 ||
            !sample || category < 0)
            return diag_file_error(s->diag, s->options->labels, "annotations[%zu] has no valid %s",
                                   i,
                                   !sample        ? "image_id"
                                   : category < 0 ? "category_id"
                                                  : "bbox");
        if (*sample >= 0)
            LIST_PUSH(s->arena, boxes,
                      (Box){*sample,
                            category + s->options->label_offset,
                            {x, y, x + w, y + h},
                            .order = boxes->count,
                            .crowd = json_is_true(crowd) || json_number_value(crowd) != 0});
    }
    return true;
}

static bool read_coco(SampleNames *names, Boxes *boxes) {
    const Scoring *s = names->scoring;
    const char *text = text_read(s->arena, s->options->labels, s->diag);
    if (!text)
        return false;
    json_error_t error;
    json_t *root = json_loads(text, 0, &error);
    if (!root)
        return diag_file_error(s->diag, s->options->labels,
                               "is neither a folder of YOLO labels nor COCO's JSON: line %d: %s",
                               error.line, error.text);
    bool ok = read_coco_document(names, root, boxes);
    json_decref(root);
    return ok;
}

bool boxes_read(const Scoring *s, Boxes *boxes, bool *fractions) {
    SampleNames names = sample_names(s);
    *fractions = path_is_folder(s->options->labels);
    return *fractions ? read_yolo(&names, boxes) : read_coco(&names, boxes);
}

static double area(const double *c) {
    return (c[2] - c[0]) * (c[3] - c[1]);
}

double box_overlap(const Box *found, const Box *truth) {
    const double *a = found->corners, *b = truth->corners;
    double width = fmin(a[2], b[2]) - fmax(a[0], b[0]),
           height = fmin(a[3], b[3]) - fmax(a[1], b[1]);
    if (width <= 0 || height <= 0)
        return 0;
    return width * height / (truth->crowd ? area(a) : area(a) + area(b) - width * height);
}
