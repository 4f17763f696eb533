/* Classifies a binary PPM image with a bundle of an ImageNet model. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

static void check(QccStatus status, const QccError *error) {
    if (status != QCC_OK) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

int main(int argc, char **argv) {
    static unsigned char rgb[4096 * 4096 * 3];
    static float image[3 * 512 * 512], scores[1001];
    QccFrame frame = {.data = rgb, .pixels = QCC_PIXELS_RGB};
    if (argc != 2 || scanf("P6 %4d %4d 255%*c", &frame.width, &frame.height) != 2 ||
        (long)fread(rgb, 3, sizeof rgb / 3, stdin) != (long)frame.width * frame.height)
        return fputs("usage: classify model.weights < image.ppm\n", stderr), 2;

    QccTensor in = {.data = image, .capacity = sizeof image / sizeof *image};
    QccTensor out = {.data = scores, .capacity = sizeof scores / sizeof *scores};
    QccModel *model;
    QccInstance *instance;
    QccError error;
    check(model_load(argv[1], &model, &error), &error);
    check(qcc_instance_create(model, 0, &instance, &error), &error);
    check(qcc_frame_fit(&model_framing, &frame, &in, NULL, &error), &error);
    check(qcc_run(instance, &in, &out, &error), &error);

    int best = 0;
    for (int i = 1; i < out.shape[1]; i++)
        best = scores[i] > scores[best] ? i : best;
    printf("class %d, score %f\n", best, scores[best]);
    qcc_instance_free(instance);
    qcc_model_free(model);
}
