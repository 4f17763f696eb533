/* Finds objects with FastestDet, prints their boxes and draws them on the photo. */
#include "detector.h"
#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SCORE 0.65
#define MOST_OVERLAP 0.45

typedef struct {
    Box box;
    int class;
    double score;
} Object;

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

/* The output is [1, 5 + classes, rows, columns]: objectness, centre, size, and each class. */
static Object decode_cell(const Runner *r, int row, int column) {
    int64_t rows = r->out.shape[2], columns = r->out.shape[3], cells = rows * columns;
    const float *v = (const float *)r->out.data + row * columns + column, *classes = v + 5 * cells;
    int best = 0;
    for (int c = 1; c < r->out.shape[1] - 5; c++)
        best = classes[c * cells] > classes[best * cells] ? c : best;
    const QccPlacement *p = &r->placement;
    double x = (column + tanh(v[cells])) / (double)columns * p->canvas_width;
    double y = (row + tanh(v[2 * cells])) / (double)rows * p->canvas_height;
    double across = sigmoid(v[3 * cells]) * p->canvas_width / 2;
    double down = sigmoid(v[4 * cells]) * p->canvas_height / 2;
    return (Object){box_in_photo(p, x - across, y - down, x + across, y + down), best,
                    pow(v[0], 0.6) * pow(classes[best * cells], 0.4)};
}

static double area(Box b) {
    return (double)(b.right - b.left) * (b.bottom - b.top);
}

static double overlap(Box a, Box b) {
    double both = fmax(fmin(a.right, b.right) - fmax(a.left, b.left), 0) *
                  fmax(fmin(a.bottom, b.bottom) - fmax(a.top, b.top), 0);
    return both / (area(a) + area(b) - both);
}

static int by_falling_score(const void *a, const void *b) {
    double first = ((const Object *)a)->score, second = ((const Object *)b)->score;
    return (first < second) - (first > second);
}

/* Moves to the front those that score well and repeat no better one, and returns how many. */
static int keep_best(Object *objects, int count) {
    qsort(objects, (size_t)count, sizeof *objects, by_falling_score);
    int kept = 0;
    for (int i = 0; i < count && objects[i].score >= LEAST_SCORE; i++) {
        int repeats = 0;
        for (int k = 0; k < kept; k++)
            repeats |= objects[k].class == objects[i].class &&
                       overlap(objects[k].box, objects[i].box) > MOST_OVERLAP;
        if (!repeats)
            objects[kept++] = objects[i];
    }
    return kept;
}

static void draw(Photo *photo, Box b) {
    enum { LINE = 2 };
    static const unsigned char green[] = {0, 255, 0};
    for (int y = b.top; y < b.bottom; y++)
        for (int x = b.left; x < b.right; x++)
            if (y < b.top + LINE || y >= b.bottom - LINE || x < b.left + LINE ||
                x >= b.right - LINE)
                memcpy(photo->rgb + ((size_t)y * (size_t)photo->width + (size_t)x) * 3, green, 3);
}

int main(int argc, char **argv) {
    if (argc != 4)
        return fputs("usage: detect detector.weights PHOTO DRAWN.png\n", stderr), 2;
    QccModel *model = model_open(&detector_program, argv[1]);
    Runner runner = runner_create(model, &detector_framing, 0);
    Photo photo = photo_read(argv[2]);
    runner_run(&runner, photo_whole(&photo));

    int columns = (int)runner.out.shape[3], cells = (int)runner.out.shape[2] * columns;
    Object *objects = grow(NULL, (size_t)cells * sizeof *objects);
    for (int i = 0; i < cells; i++)
        objects[i] = decode_cell(&runner, i / columns, i % columns);
    for (int i = 0, count = keep_best(objects, cells); i < count; i++) {
        Box b = objects[i].box;
        printf("%d %.2f %d %d %d %d\n", objects[i].class, objects[i].score, b.left, b.top, b.right,
               b.bottom);
        draw(&photo, b);
    }
    photo_write_png(&photo, argv[3]);
    free(objects);
    free(photo.rgb);
    runner_free(&runner);
    qcc_model_free(model);
}
