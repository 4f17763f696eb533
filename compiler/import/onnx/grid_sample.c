/* ONNX's GridSample. */
#include "compiler/import/onnx/onnx.h"

static Sampling sampling(Importer *im) {
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    static const char *const old_modes[] = {"nearest", "bilinear", "bicubic", NULL};
    static const char *const outsides[] = {"zeros", "border", "reflection", NULL};
    return (Sampling){
        import_choice(im, "mode", im->version < 20 ? old_modes : modes, RESIZE_LINEAR),
        import_choice(im, "padding_mode", outsides, OUTSIDE_ZEROS),
        import_int(im, "align_corners", 0)};
}

static void grid_sample(Importer *im) {
    import_result(im, 0,
                  lower_grid_sample(im, import_input(im, 0), import_input(im, 1), sampling(im)));
}

const ImportRow onnx_grid_sample_rows[] = {
    {"GridSample", grid_sample, .limits = "1-D to 3-D"},
    {0},
};
