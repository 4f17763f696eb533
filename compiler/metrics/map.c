/* COCO's mean average precision: ten overlaps from 0.5 to 0.95, 101 recall points, and the best
 * 100 detections of each class in each photo. */
#include "compiler/data/photo.h"
#include "compiler/metrics/boxes.h"

#include <math.h>
#include <stdlib.h>

enum { ROW = 6, OVERLAPS = 10, RECALL_STEPS = 100, MOST_DETECTIONS = 100 };

const char *const box_unit_names[] = {"photo", "input", "fraction", NULL};

/* A run of boxes in a sorted list. */
typedef struct {
    const Box *items;
    int count;
} Group;

/* A detection, with a bit for each overlap. It has neither bit where it falls in a crowd. */
typedef struct {
    int sample;
    uint16_t hits, misses;
} Attempt;

typedef struct {
    Group truth;
    LIST(Attempt) attempts; /* from the best score down */
} Category;

typedef struct {
    Boxes truth, found;
    bool truth_in_fractions;
    QccPlacement *placements; /* for each sample */
    LIST(Category) classes;   /* those with a true box */
} Detections;

static bool suits(const Type *t) {
    return t->elem == ELEM_F32 && (t->rank == 2 || t->rank == 3) &&
           dim_is(t->dim[t->rank - 1], ROW);
}

static bool start(Scoring *s) {
    Detections *d = s->state = NEW(s->arena, Detections);
    const Port *port = &s->runner->outputs.items[s->output];
    if (!suits(&port->type))
        return diag_file_error(s->diag, s->runner->path,
                               "output '%s' is %s; map needs rows of class, score, x1, y1, x2, y2",
                               port->name, type_text(s->arena, &port->type));
    d->placements = NEW_ARRAY(s->arena, QccPlacement, s->samples);
    return boxes_read(s, &d->truth, &d->truth_in_fractions);
}

static bool add(Scoring *s, const Result *result) {
    Detections *d = s->state;
    const Feed *feed = result->feed;
    const Tensor *t = &result->outputs[s->output];
    if (!feed->placements)
        return diag_file_error(s->diag, feed->files[0], "map needs image files, for their sizes");
    const int64_t *starts = scoring_row_starts(s, result), stride = tensor_product(t, 1, t->rank);
    for (int i = 0; starts && i < feed->samples; i++) {
        d->placements[feed->first_sample + i] = feed->placements[i];
        for (int64_t at = starts[i] * stride; at < starts[i + 1] * stride; at += ROW) {
            const float *v = (const float *)t->data + at;
            if (v[0] != floorf(v[0]) || v[0] > 1e9f)
                return diag_file_error(s->diag, feed->files[i],
                                       "a row starts with %g, which is no "
                                       "class; map needs class, score, x1, y1, x2, y2",
                                       v[0]);
            if (v[0] >= 0) /* -1 marks padding */
                LIST_PUSH(s->arena, &d->found,
                          (Box){feed->first_sample + i,
                                (int64_t)v[0],
                                {v[2], v[3], v[4], v[5]},
                                v[1],
                                d->found.count});
        }
    }
    return starts != NULL;
}

/* A model that is told the photo's size answers in its pixels. Any other knows only its input. */
static BoxUnits find_units(const Scoring *s, const Boxes *found) {
    for (int i = 0; i < s->runner->inputs.count; i++)
        if (photo_describes(&s->runner->inputs.items[i]))
            return BOXES_PHOTO;
    for (int i = 0; i < found->count; i++)
        if (found->items[i].corners[2] > 4 || found->items[i].corners[3] > 4)
            return BOXES_INPUT;
    return BOXES_FRACTION;
}

static void to_photo_pixels(Detections *d, BoxUnits units) {
    for (int i = 0; d->truth_in_fractions && i < 4 * d->truth.count; i++) {
        const QccPlacement *p = &d->placements[d->truth.items[i / 4].sample];
        d->truth.items[i / 4].corners[i % 4] *= i % 2 ? p->frame_height : p->frame_width;
    }
    for (int i = 0; units != BOXES_PHOTO && i < 4 * d->found.count; i++) {
        const QccPlacement *p = &d->placements[d->found.items[i / 4].sample];
        double *v = &d->found.items[i / 4].corners[i % 4];
        if (units == BOXES_FRACTION)
            *v *= i % 2 ? p->canvas_height : p->canvas_width;
        *v = i % 2 ? (*v - p->top) * p->frame_height / p->height
                   : (*v - p->left) * p->frame_width / p->width;
    }
}

/* By class, then from the best score down. True boxes have none, so they go by sample. */
static int compare_boxes(const void *left, const void *right) {
    const Box *a = left, *b = right;
    if (a->category != b->category)
        return a->category < b->category ? -1 : 1;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->sample != b->sample)
        return a->sample < b->sample ? -1 : 1;
    return a->crowd != b->crowd ? a->crowd - b->crowd : a->order - b->order;
}

/* The index of the true box that `box` finds, or -1. The sample's crowds come last. */
static int match(const Box *box, Group truth, int first, const bool *taken, double least) {
    int best = -1;
    for (int i = first; i < truth.count && truth.items[i].sample == box->sample; i++) {
        if (best >= 0 && truth.items[i].crowd && !truth.items[best].crowd)
            break;
        double value = box_overlap(box, &truth.items[i]);
        if ((!taken[i] || truth.items[i].crowd) && value >= least) {
            least = value;
            best = i;
        }
    }
    return best;
}

static Category match_class(const Scoring *s, Group truth, Group found) {
    Arena *arena = arena_create();
    bool *taken = NEW_ARRAY(arena, bool, OVERLAPS *truth.count);
    int *first = NEW_ARRAY(arena, int, s->samples), *seen = NEW_ARRAY(arena, int, s->samples);
    for (int i = truth.count - 1; i >= 0; i--)
        first[truth.items[i].sample] = i;
    Category category = {truth};
    for (const Box *box = found.items; box < found.items + found.count; box++) {
        if (++seen[box->sample] > MOST_DETECTIONS)
            continue;
        Attempt attempt = {(int)box->sample};
        for (int i = 0; i < OVERLAPS; i++) {
            bool *gone = taken + i * truth.count;
            int index = match(box, truth, first[box->sample], gone, 0.5 + 0.05 * i);
            if (index < 0) {
                attempt.misses |= 1U << i;
            } else if (!truth.items[index].crowd) {
                attempt.hits |= 1U << i;
                gone[index] = true;
            }
        }
        LIST_PUSH(s->arena, &category.attempts, attempt);
    }
    arena_free(arena);
    return category;
}

static double average_precision(const Category *category, int overlap, const int *counts,
                                double objects) {
    double best[RECALL_STEPS + 2] = {0}, hits = 0, tries = 0, sum = 0;
    int reached = 0;
    for (int i = 0; i < category->attempts.count; i++) {
        const Attempt *attempt = &category->attempts.items[i];
        int count = counts[attempt->sample];
        tries += count * ((attempt->hits | attempt->misses) >> overlap & 1);
        if (!count || !(attempt->hits >> overlap & 1))
            continue;
        hits += count;
        while (reached < RECALL_STEPS && (reached + 1) * (1.0 / RECALL_STEPS) <= hits / objects)
            reached++;
        best[reached] = fmax(best[reached], hits / tries);
    }
    for (int r = RECALL_STEPS; r >= 0; r--) {
        best[r] = fmax(best[r], best[r + 1]);
        sum += best[r];
    }
    return sum / (RECALL_STEPS + 1);
}

/* Over the classes that have objects, and the overlaps from `first` up to `end`. */
static double mean_precision(const Detections *d, const int *counts, int first, int end) {
    double sum = 0, terms = 0;
    for (int i = 0; i < d->classes.count; i++) {
        const Category *category = &d->classes.items[i];
        double objects = 0;
        for (const Box *box = category->truth.items;
             box < category->truth.items + category->truth.count; box++)
            objects += box->crowd ? 0 : counts[box->sample];
        for (int overlap = first; objects > 0 && overlap < end; overlap++, terms++)
            sum += average_precision(category, overlap, counts, objects);
    }
    return terms > 0 ? sum / terms : 0;
}

static double rescore(const Scoring *s, const int *counts) {
    return mean_precision(s->state, counts, 0, OVERLAPS);
}

/* The boxes of one class, from *next on, which moves past them. */
static Group take_class(const Boxes *boxes, int *next, int64_t category) {
    static const Box none;
    while (*next < boxes->count && boxes->items[*next].category < category)
        ++*next;
    Group group = {boxes->count ? boxes->items + *next : &none, 0};
    for (; *next < boxes->count && boxes->items[*next].category == category; ++*next)
        group.count++;
    return group;
}

static void sort_boxes(Boxes *boxes) {
    if (boxes->count)
        qsort(boxes->items, (size_t)boxes->count, sizeof(Box), compare_boxes);
}

static bool finish(Scoring *s, json_t *scores) {
    Detections *d = s->state;
    BoxUnits units = s->options->boxes ? s->options->boxes : find_units(s, &d->found);
    to_photo_pixels(d, units);
    sort_boxes(&d->truth);
    sort_boxes(&d->found);
    bool has_objects = false;
    for (int i = 0; i < d->truth.count; i++)
        has_objects |= !d->truth.items[i].crowd;
    if (!has_objects)
        return diag_file_error(s->diag, s->options->labels, "has no boxes for these photos");
    for (int next_truth = 0, next_found = 0; next_truth < d->truth.count;) {
        int64_t category = d->truth.items[next_truth].category;
        Group truth = take_class(&d->truth, &next_truth, category);
        Group found = take_class(&d->found, &next_found, category);
        LIST_PUSH(s->arena, &d->classes, match_class(s, truth, found));
    }
    int *once = NEW_ARRAY(s->arena, int, s->samples);
    for (int64_t i = 0; i < s->samples; i++)
        once[i] = 1;
    json_object_set_new(scores, "boxes", json_string(box_unit_names[units - BOXES_PHOTO]));
    json_object_set_new(scores, "detections", json_integer(d->found.count));
    json_object_set_new(scores, "map", json_real(rescore(s, once)));
    json_object_set_new(scores, "map50", json_real(mean_precision(d, once, 0, 1)));
    json_object_set_new(scores, "map75", json_real(mean_precision(d, once, 5, 6)));
    return true;
}

const Metric metric_map = {"map", "map", suits, start, add, finish, .rescore = rescore};
