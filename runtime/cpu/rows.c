#include "runtime/cpu/rows.h"

#include "qcc/functions.h"

static QccStatus repeat_scales(QccCall *call, const float *factor, const uint8_t *zero_point,
                               int64_t period, QccRowScales *scales) {
    int64_t length = period + QCC_BLOCK + QCC_ALIGNMENT;
    scales->period = period;
    scales->factor = qcc_call_alloc(call, (size_t)length * sizeof(float));
    scales->zero_point = qcc_call_alloc(call, (size_t)length * sizeof(int32_t));
    if (!scales->factor || !scales->zero_point)
        return QCC_NO_MEMORY;
    for (int64_t i = 0; i < length; i++) {
        scales->factor[i] = factor[i % period];
        scales->zero_point[i] = zero_point[i % period];
    }
    return QCC_OK;
}

QccStatus qcc_scales_of_part(QccCall *call, int64_t first, int64_t count, QccRowScales *scales) {
    return repeat_scales(call, call->out->inverse_scale + first, call->out->zero_point + first,
                         count, scales);
}

QccStatus qcc_rows_pack_extra(QccCall *call, int extra) {
    QccRowScales *scales =
        qcc_call_alloc(call, ((size_t)call->in_count + 1 + (size_t)extra) * sizeof *scales);
    QccStatus status = scales ? QCC_OK : QCC_NO_MEMORY;
    call->packed = scales;
    for (int i = 0; status == QCC_OK && i < call->in_count; i++) {
        const QccView *v = &call->in[i];
        if (v->scale_count && v->type == QCC_U8)
            status = repeat_scales(call, v->scale, v->zero_point, v->scale_count, &scales[i]);
    }
    if (status == QCC_OK && call->out->scale_count)
        status = qcc_scales_of_part(call, 0, call->out->scale_count, &scales[call->in_count]);
    return status;
}

QccStatus qcc_rows_pack(QccCall *call) {
    return qcc_rows_pack_extra(call, 0);
}

static int64_t channel_at(const QccRowScales *scales, int64_t offset) {
    return scales->period == 1 ? 0 : offset % scales->period;
}

static void load_activations(const QccRows *r, int64_t offset, int64_t count, float *buffer) {
    for (int64_t done = 0; done < count; done += QCC_BLOCK) {
        int64_t c = channel_at(r->scales, offset + done);
        QCC_SIMD_PICK(row_loops, r->isa)
            ->dequantize(buffer + done, (const uint8_t *)r->data + offset + done,
                         r->scales->factor + c, r->scales->zero_point + c,
                         qcc_min(QCC_BLOCK, count - done));
    }
}

static void load_weights(const QccRows *r, int64_t offset, int64_t count, float *restrict buffer) {
    const int8_t *stored = (const int8_t *)r->data + offset;
    int64_t length = qcc_view_elements(r->view) / r->view->scale_count;
    for (int64_t i = 0; i < count;) {
        int64_t row = (offset + i) / length, end = qcc_min(count, (row + 1) * length - offset);
        for (float scale = r->view->scale[row]; i < end; i++)
            buffer[i] = qcc_dequantize(stored[i], scale, 0);
    }
}

const float *qcc_rows_load(const QccRows *r, int64_t offset, int64_t count, float *buffer) {
    if (r->view->type == QCC_F32)
        return (const float *)r->data + offset;
    if (r->scales->period) {
        load_activations(r, offset, count, buffer);
    } else if (r->view->scale_count) {
        load_weights(r, offset, count, buffer);
    } else { /* the condition of a select */
        const uint8_t *flags = (const uint8_t *)r->data + offset;
        for (int64_t i = 0; i < count; i++)
            buffer[i] = flags[i];
    }
    return buffer;
}

void qcc_rows_read(const QccRows *r, int64_t offset, int64_t count, float *buffer) {
    const float *values = qcc_rows_load(r, offset, count, buffer);
    if (values != buffer)
        memcpy(buffer, values, (size_t)count * sizeof(float));
}

static void store_activations(const QccRows *r, int64_t offset, int64_t count,
                              const float *values) {
    for (int64_t done = 0; done < count; done += QCC_BLOCK) {
        int64_t c = channel_at(r->scales, offset + done);
        QCC_SIMD_PICK(row_loops, r->isa)
            ->quantize((uint8_t *)r->data + offset + done, values + done, r->scales->factor + c,
                       r->scales->zero_point + c, qcc_min(QCC_BLOCK, count - done));
    }
}

void qcc_rows_store(const QccRows *r, int64_t offset, int64_t count, const float *values) {
    void *to = qcc_rows_at(r, offset);
    if (r->scales->period) {
        store_activations(r, offset, count, values);
    } else if (r->view->type == QCC_BOOL) {
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = values[i] != 0.0f;
    } else if (r->view->type != QCC_F32) {
        for (int64_t i = 0; i < count; i++)
            qcc_view_set_whole(r->view, offset + i, qcc_to_whole(values[i], r->view->type));
    } else if (to != values) {
        memcpy(to, values, (size_t)count * sizeof(float));
    }
}

int64_t qcc_view_whole(const QccView *v, int64_t offset) {
    switch (v->type) {
    case QCC_I64:
        return ((const int64_t *)v->data)[offset];
    case QCC_I32:
        return ((const int32_t *)v->data)[offset];
    case QCC_I8:
        return ((const int8_t *)v->data)[offset];
    default:
        return ((const uint8_t *)v->data)[offset];
    }
}

void qcc_view_set_whole(const QccView *v, int64_t offset, int64_t value) {
    switch (v->type) {
    case QCC_F32:
        ((float *)v->data)[offset] = (float)value;
        break;
    case QCC_I64:
        ((int64_t *)v->data)[offset] = value;
        break;
    case QCC_I32:
        ((int32_t *)v->data)[offset] = (int32_t)value;
        break;
    default:
        ((uint8_t *)v->data)[offset] = v->type == QCC_BOOL ? value != 0 : (uint8_t)value;
    }
}

void qcc_rows_convert(const QccRows *to, int64_t to_offset, const QccRows *from,
                      int64_t from_offset, int64_t count) {
    _Alignas(QCC_ALIGNMENT) float buffer[QCC_BLOCK];
    for (int64_t done = 0; done < count; done += QCC_BLOCK) {
        int64_t n = qcc_min(QCC_BLOCK, count - done);
        float *target = qcc_rows_target(to, to_offset + done, buffer);
        qcc_rows_store(to, to_offset + done, n, qcc_rows_load(from, from_offset + done, n, target));
    }
}

/* Two moves of a fixed size, which may overlap, cover any run from `piece` to twice that. */
QCC_INLINE void copy_short_runs(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                int64_t bytes, int64_t count, size_t piece) {
    size_t rest = (size_t)bytes - piece;
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_stride, from + i * from_stride, piece);
        if (rest)
            memcpy(to + i * to_stride + rest, from + i * from_stride + rest, piece);
    }
}

void qcc_copy_runs(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                   int64_t bytes, int64_t count) {
    if (bytes > 64)
        copy_short_runs(to, to_stride, from, from_stride, bytes, count, (size_t)bytes);
    else if (bytes >= 32)
        copy_short_runs(to, to_stride, from, from_stride, bytes, count, 32);
    else if (bytes >= 16)
        copy_short_runs(to, to_stride, from, from_stride, bytes, count, 16);
    else if (bytes >= 8)
        copy_short_runs(to, to_stride, from, from_stride, bytes, count, 8);
    else if (bytes >= 4)
        copy_short_runs(to, to_stride, from, from_stride, bytes, count, 4);
    else if (bytes >= 2)
        copy_short_runs(to, to_stride, from, from_stride, bytes, count, 2);
    else if (bytes)
        copy_short_runs(to, to_stride, from, from_stride, 1, count, 1);
}

void qcc_repeat(void *data, int64_t filled, int64_t bytes) {
    for (; filled < bytes; filled *= 2)
        memcpy((char *)data + filled, data, (size_t)qcc_min(filled, bytes - filled));
}
