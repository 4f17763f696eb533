/* Classifies a 224x224 binary PPM image with a bundle of an ImageNet model. */
#include "model.h"

#include <stdio.h>

enum { SIDE = 224, PIXELS = SIDE * SIDE, MOST_CLASSES = 1001 };
static const float mean[] = {0.485f, 0.456f, 0.406f}, deviation[] = {0.229f, 0.224f, 0.225f};
static unsigned char rgb[PIXELS][3];
static float image[3][PIXELS], scores[MOST_CLASSES];

int main(int argc, char **argv) {
    int header = 0, best = 0;
    if (argc != 2 || scanf("P6 224 224 255%*c%n", &header) < 0 || !header ||
        fread(rgb, sizeof rgb, 1, stdin) != 1)
        return fputs("usage: classify model.weights < 224x224.ppm\n", stderr), 2;
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < PIXELS; i++)
            image[c][i] = ((float)rgb[i][c] / 255 - mean[c]) / deviation[c];

    QccTensor in = {.data = image, .rank = 4, .shape = {1, 3, SIDE, SIDE}};
    QccTensor out = {.data = scores, .capacity = MOST_CLASSES};
    QccModel *model;
    QccInstance *instance;
    QccError error;
    if (model_load(argv[1], &model, &error) || qcc_instance_create(model, 0, &instance, &error) ||
        qcc_run(instance, &in, &out, &error))
        return fprintf(stderr, "%s\n", error.message), 1;
    for (int i = 1; i < out.shape[1]; i++)
        best = scores[i] > scores[best] ? i : best;
    printf("class %d, score %f\n", best, scores[best]);
    qcc_instance_free(instance);
    qcc_model_free(model);
}
