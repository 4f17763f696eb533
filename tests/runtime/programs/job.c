#include "job.h"

/* Where the bundle's C file is linked in place of its library, WEIGHTS is the weights' path. */
#ifdef WEIGHTS
#include "model.h"

const QccProgram *qcc_library_program(void) {
    return &model_program;
}

const QccFraming *qcc_library_framing(void) {
    return &model_framing;
}

QccStatus qcc_library_load(QccModel **model, QccError *error) {
    return model_load(WEIGHTS, model, error);
}
#endif

QccStatus job_fit(Job *job, Frames frames) {
    for (int i = 0; i < (frames.height * frames.width + frames.batch) * 3; i++)
        job->photo[i] = (uint8_t)((uint32_t)i * (uint32_t)i * 2654435761U >> 24);
    QccTensor sample = {job->input, .capacity = MOST_SIDE * MOST_SIDE};
    for (int i = 0; i < frames.batch; i++) {
        QccFrame frame = {job->photo + 3 * i, frames.height, frames.width};
        QccStatus status = qcc_frame_fit(qcc_library_framing(), &frame, &sample, NULL, &job->error);
        if (status != QCC_OK)
            return status;
        sample.data = (uint8_t *)sample.data + sample.shape[1] * sample.shape[2];
    }
    job->in = (QccTensor){job->input, 4, {frames.batch, sample.shape[1], sample.shape[2], 1}};
    for (int i = 0; i < MOST_OUTPUTS; i++)
        job->out[i] = (QccTensor){job->outputs[i], .capacity = CAPACITY};
    return QCC_OK;
}

QccStatus job_run(Job *job) {
    return qcc_run(job->instance, &job->in, job->out, &job->error);
}

uint64_t job_digest(const Job *job) {
    uint64_t hash = 1;
    for (int i = 0; i < qcc_output_count(qcc_library_program()); i++) {
        size_t bytes = qcc_type_size(qcc_output(qcc_library_program(), i).type);
        for (int axis = 0; axis < job->out[i].rank; axis++)
            bytes *= (size_t)job->out[i].shape[axis];
        for (size_t at = 0; at < bytes; at++)
            hash = (hash ^ ((const uint8_t *)job->out[i].data)[at]) * 0x100000001b3U;
    }
    return hash;
}
