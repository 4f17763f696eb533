/* fit_frame HEIGHT WIDTH STRIDE PIXELS < FRAME prints the placement and shape, then the sample. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    static const int pixel_bytes[] = {3, 3, 1, 4, 4};
    if (argc != 5)
        return 2;
    QccFrame frame = {NULL, atoi(argv[1]), atoi(argv[2]), atoi(argv[3]), (QccPixels)atoi(argv[4])};
    /* The last row has no gap after it, so that reading one is caught. */
    size_t last_row = (size_t)labs(frame.row_stride) * (size_t)(frame.height - 1);
    size_t bytes = last_row + (size_t)(frame.width * pixel_bytes[frame.pixels]);
    char *memory = malloc(bytes);
    frame.data = memory + (frame.row_stride < 0 ? last_row : 0);

    QccTensor in = {0};
    QccPlacement p;
    QccError error = {"the frame is cut short"};
    size_t size = qcc_type_size(model_framing.type);
    int failed = fread(memory, bytes, 1, stdin) != 1 ||
                 qcc_frame_prepare(&model_framing, &frame, &in, NULL, &error) ||
                 !(in.data = malloc(in.capacity * size)) ||
                 qcc_frame_fit(&model_framing, &frame, &in, &p, &error);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("%d %d %d %d", p.height, p.width, p.top, p.left);
        for (int i = 0; i < in.rank; i++)
            printf(" %lld", (long long)in.shape[i]);
        putchar('\n');
        fwrite(in.data, size, in.capacity, stdout);
    }
    free(in.data);
    free(memory);
    return failed;
}
