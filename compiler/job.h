/* One model on its way through the passes, with the samples and all that is found out. */
#ifndef QCC_COMPILER_JOB_H
#define QCC_COMPILER_JOB_H

#include "compiler/calibration.h"
#include "compiler/precision/precision.h"

typedef struct {
    Arena *arena;
    const CompileOptions *options;
    Diag *diag;
    int threads;
    const char *file_name; /* of the model, without its folder */
    Graph *graph;
    const Graph *original; /* as it was before the first pass that quantizes */
    Samples samples;
    Calibration calibration;
    QuantizeOptions quantize;
    Precision precision;
    DimBindings typical, fed; /* the symbols for one sample, and for the first feed */
    bool keeps_scales;        /* the model is already quantized */
    bool saw_photos, stopped;
} Job;

typedef LIST(const Pass *) Pipeline;

Pipeline whole_pipeline(Arena *arena, bool float_only);

Job job_start(Arena *arena, const CompileOptions *options, Diag *diag);
bool job_import(Job *job);
bool job_check_supported(const Job *job);
/* Opens the calibration data, if there is any, and runs the passes. */
bool job_run(Job *job, const Pipeline *pipeline);
/* Without data, the typical shapes are those that random samples would have. */
void job_guess_typical_shapes(Job *job);
/* The graphs live on in the arena. */
void job_end(Job *job);

#endif
