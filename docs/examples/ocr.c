/* Prints the level text in a photo: PaddleOCR's detector finds it, and its recogniser reads it. */
#include "finder.h"
#include "reader.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_PROBABILITY 0.3f
enum { LEAST_SIDE = 3, SYMBOL_BYTES = 16 };

/* Symbol 0 is the blank, and the space comes after the file's lines. */
typedef struct {
    char (*symbols)[SYMBOL_BYTES];
    int count;
} Dictionary;

static void add_symbol(Dictionary *d, const char *text) {
    d->symbols = grow(d->symbols, (size_t)(d->count + 1) * SYMBOL_BYTES);
    snprintf(d->symbols[d->count++], SYMBOL_BYTES, "%.*s", (int)strcspn(text, "\r\n"), text);
}

static Dictionary read_dictionary(FILE *file) {
    Dictionary d = {0};
    add_symbol(&d, "");
    for (char line[SYMBOL_BYTES]; fgets(line, sizeof line, file);)
        add_symbol(&d, line);
    add_symbol(&d, " ");
    return d;
}

/* The probability of text at each pixel of the detector's input. */
typedef struct {
    float *text;
    int height, width;
    int *pending, pending_count;
} Map;

static void visit(Map *m, int x, int y) {
    int at = y * m->width + x;
    if (x >= 0 && x < m->width && y >= 0 && y < m->height && m->text[at] > TEXT_PROBABILITY) {
        m->text[at] = 0;
        m->pending[m->pending_count++] = at;
    }
}

/* Erases the region of text that holds a pixel, and returns its bounds: empty if there is none. */
static Box take_region(Map *m, int x, int y) {
    Box b = {x, y, x, y};
    for (visit(m, x, y); m->pending_count;) {
        int at = m->pending[--m->pending_count];
        x = at % m->width;
        y = at / m->width;
        b.left = x < b.left ? x : b.left;
        b.right = x < b.right ? b.right : x + 1;
        b.bottom = y < b.bottom ? b.bottom : y + 1;
        visit(m, x - 1, y);
        visit(m, x + 1, y);
        visit(m, x, y - 1);
        visit(m, x, y + 1);
    }
    return b;
}

/* The output is [1, steps, symbols]. A symbol counts once for each run of steps that it wins. */
static void print_text(Runner *reader, const Dictionary *d, QccFrame line) {
    const float *scores = runner_run(reader, line);
    int symbols = (int)reader->out.shape[2];
    for (int step = 0, last = 0; step < reader->out.shape[1]; step++, scores += symbols) {
        int best = 0;
        for (int i = 1; i < symbols; i++)
            best = scores[i] > scores[best] ? i : best;
        if (best != last)
            fputs(best < d->count ? d->symbols[best] : "?", stdout);
        last = best;
    }
    putchar('\n');
}

static void print_photo(Runner *finder, Runner *reader, const Dictionary *d, const Photo *photo) {
    runner_run(finder, photo_whole(photo));
    Map map = {finder->out.data, (int)finder->out.shape[2], (int)finder->out.shape[3],
               grow(NULL, finder->out.capacity * sizeof(int)), 0};
    for (int at = 0; at < map.height * map.width; at++) {
        Box b = take_region(&map, at % map.width, at / map.width);
        double width = b.right - b.left, height = b.bottom - b.top;
        if (width < LEAST_SIDE || height < LEAST_SIDE)
            continue;
        /* The detector marks only the core of a line. */
        double margin = 1.5 * width * height / (2 * (width + height));
        b = box_in_photo(&finder->placement, b.left - margin, b.top - margin, b.right + margin,
                         b.bottom + margin);
        print_text(reader, d, photo_part(photo, b));
    }
    free(map.pending);
}

int main(int argc, char **argv) {
    if (argc != 5)
        return fputs("usage: ocr finder.weights reader.weights DICTIONARY PHOTO\n", stderr), 2;
    FILE *file = fopen(argv[3], "r");
    if (!file)
        return perror(argv[3]), 1;
    Dictionary dictionary = read_dictionary(file);
    fclose(file);
    QccModel *finding = model_open(&finder_program, argv[1]);
    QccModel *reading = model_open(&reader_program, argv[2]);
    Runner finder = runner_create(finding, &finder_framing, 0);
    Runner reader = runner_create(reading, &reader_framing, 0);
    Photo photo = photo_read(argv[4]);
    print_photo(&finder, &reader, &dictionary, &photo);
    free(photo.rgb);
    free(dictionary.symbols);
    runner_free(&finder);
    runner_free(&reader);
    qcc_model_free(finding);
    qcc_model_free(reading);
}
