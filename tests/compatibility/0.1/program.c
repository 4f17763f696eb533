/* Prints the scores of a frame of one colour. */
#include "tiny.h"

#include <stdio.h>

int main(int argc, char **argv) {
    static const unsigned char bgr[] = {200, 120, 40};
    float image[3 * 8 * 8], scores[4];
    QccFrame frame = {bgr, 1, 1, 0, QCC_PIXELS_BGR};
    QccTensor in[TINY_INPUT_COUNT] = {{.data = image, .capacity = 3 * 8 * 8}};
    QccTensor out[TINY_OUTPUT_COUNT] = {{.data = scores}};
    QccModel *model = NULL;
    QccInstance *instance = NULL;
    QccError error = {"usage: program tiny.weights"};
    int failed = argc != 2 || tiny_load(argv[1], &model, &error) != QCC_OK ||
                 qcc_instance_create(model, 2, &instance, &error) != QCC_OK ||
                 qcc_frame_fit(&tiny_framing, &frame, &in[TINY_INPUT_IMAGE], NULL, &error) != QCC_OK ||
                 qcc_prepare(instance, in, out, &error) != QCC_OK ||
                 out[TINY_OUTPUT_SCORES].capacity != 4 ||
                 qcc_run(instance, in, out, &error) != QCC_OK;
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("%s %f %f %f %f\n", qcc_output(&tiny_program, TINY_OUTPUT_SCORES).name, scores[0],
               scores[1], scores[2], scores[3]);
    qcc_instance_free(instance);
    qcc_model_free(model);
    return failed;
}
