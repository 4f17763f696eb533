/* Reads and writes stretches of a tensor as floats or as 64-bit integers, whatever it stores.
 * A stretch is given by its offset in elements, and may cross from one pixel to the next: scales
 * are repeated in advance, so that loops stay long however few the channels are. */
#ifndef QCC_RUNTIME_CPU_ROWS_H
#define QCC_RUNTIME_CPU_ROWS_H

#include "runtime/cpu/dispatch.h"
#include "runtime/ops/view.h"

/* The elements that a kernel works on at a time: a few such blocks stay in the first cache. */
enum { QCC_BLOCK = 512 };

/* Entry i is that of channel i % period, for period + QCC_BLOCK entries and a vector more. */
typedef struct {
    int64_t period; /* 0 unless the tensor is quantized u8 */
    float *factor;  /* an operand's scale, or the inverse of a result's */
    int32_t *zero_point;
} QccRowScales;

typedef struct {
    const QccView *view;
    const QccRowScales *scales;
    QccIsa isa;
    void *data; /* the view's, unless the caller points it at scratch */
} QccRows;

/* The `pack` of a kernel that uses rows. It leaves a QccRowScales for each operand and result. */
QccStatus qcc_rows_pack(QccCall *call);
/* The same, followed by `extra` empty ones for the kernel to fill. */
QccStatus qcc_rows_pack_extra(QccCall *call, int extra);
/* For writing `count` channels of result 0, from `first`, as if they were all. */
QccStatus qcc_scales_of_part(QccCall *call, int64_t first, int64_t count, QccRowScales *scales);

static inline QccRows qcc_operand_rows(const QccCall *call, int i) {
    return (QccRows){&call->in[i], (const QccRowScales *)call->packed + i, call->isa,
                     call->in[i].data};
}

static inline QccRows qcc_result_rows(const QccCall *call) {
    return (QccRows){call->out, (const QccRowScales *)call->packed + call->in_count, call->isa,
                     call->out->data};
}

static inline char *qcc_view_at(const QccView *v, int64_t offset) {
    return (char *)v->data + offset * qcc_view_size(v);
}

static inline char *qcc_rows_at(const QccRows *r, int64_t offset) {
    return (char *)r->data + offset * qcc_view_size(r->view);
}

/* Returns the tensor's own memory if that holds floats, and else `buffer`, filled. */
const float *qcc_rows_load(const QccRows *r, int64_t offset, int64_t count, float *buffer);
/* The same, but always into `buffer`. */
void qcc_rows_read(const QccRows *r, int64_t offset, int64_t count, float *buffer);
/* Where to compute what qcc_rows_store will be given, so that floats need no copy. */
static inline float *qcc_rows_target(const QccRows *r, int64_t offset, float *buffer) {
    return r->view->type == QCC_F32 ? (float *)r->data + offset : buffer;
}
void qcc_rows_store(const QccRows *r, int64_t offset, int64_t count, const float *values);

/* Of a tensor that is not real. */
int64_t qcc_view_whole(const QccView *v, int64_t offset);
/* Into a tensor that is not quantized; integers wrap. */
void qcc_view_set_whole(const QccView *v, int64_t offset, int64_t value);

/* Moves real numbers between tensors that do not agree. */
void qcc_rows_convert(const QccRows *to, int64_t to_offset, const QccRows *from,
                      int64_t from_offset, int64_t count);

/* Copies `count` runs of `bytes`; the strides are in bytes too. */
void qcc_copy_runs(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                   int64_t bytes, int64_t count);
/* Repeats the first `filled` bytes until there are `bytes`. */
void qcc_repeat(void *data, int64_t filled, int64_t bytes);

typedef struct {
    /* May read a vector past `stored`. */
    void (*dequantize)(float *out, const uint8_t *stored, const float *scale,
                       const int32_t *zero_point, int64_t count);
    void (*quantize)(uint8_t *out, const float *values, const float *inverse_scale,
                     const int32_t *zero_point, int64_t count);
} QccRowLoops;

QCC_SIMD_DECLARE(QccRowLoops, row_loops);

#endif
