/* tiny.h: written by qcc, and replaced by the next compile. */
#ifndef QCC_BUNDLE_tiny_H
#define QCC_BUNDLE_tiny_H

#include <qcc/frame.h>
#include <qcc/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The inputs, in order. Each is dense and row-major. */
enum {
    TINY_INPUT_IMAGE, /* image: f32[batch, 3, 8, 8] */
    TINY_INPUT_COUNT
};

/* The outputs, in order. Each is dense and row-major. */
enum {
    TINY_OUTPUT_SCORES, /* scores: f32[batch, 4] */
    TINY_OUTPUT_COUNT
};

/* For qcc_frame_fit: the image options that the model was compiled with. */
extern const QccFraming tiny_framing;
extern const QccProgram tiny_program;

/* Loads tiny.weights from `path`. Go on with qcc_instance_create and qcc_run. */
static inline QccStatus tiny_load(const char *path, QccModel **model, QccError *error) {
    return qcc_model_load(&tiny_program, path, model, error);
}

/* The same from the bytes of that file, which are not used afterwards. */
static inline QccStatus tiny_load_memory(const void *weights, size_t size, QccModel **model,
    QccError *error) {
    return qcc_model_load_memory(&tiny_program, weights, size, model, error);
}

#ifdef __cplusplus
}
#endif

#endif
