/* What a compile did: as report.json, and as the summary for people. */
#ifndef QCC_COMPILER_REPORT_H
#define QCC_COMPILER_REPORT_H

#include "compiler/checks/input_range.h"
#include "compiler/compile.h"
#include "compiler/fidelity.h"
#include "compiler/precision/errors.h"

/* A node that multiplies and sums. */
typedef struct {
    const Node *node;
    bool is_int8;
    int64_t macs;       /* at the typical shapes */
    const char *reason; /* why an INT8 build leaves it in float, else NULL */
} LayerReport;

typedef struct {
    const CompileOptions *options;
    const char *name;
    const Graph *graph;
    const Graph *original; /* in float, with the same ids */
    DimBindings typical;
    bool timing_only;
    int64_t calibration_samples;
    const InputRange *input_ranges; /* may be NULL */
    Fidelity fidelity;              /* without outputs in a float build */
    LayerErrors errors;             /* empty in a float build, and with random data */
    bool sets_aside;                /* whether the fidelity's samples took no part in calibration */

    /* From report_survey. */
    LIST(LayerReport) layers;
    int int8_layers;
    double int8_mac_share;
    int64_t weight_bytes, float_weight_bytes;
} Report;

/* Fills in the second half from the first. */
void report_survey(Arena *arena, Report *report);
const char *report_json(Arena *arena, const Report *report);

void summary_print(const Report *report, FILE *stream);
/* False, after an error, if an output misses --min-sqnr. */
bool summary_meets_target(const Report *report, Diag *diag);
/* Of poor fidelity where no target was set, and of a bundle that is for timing only. */
void summary_warn(const Report *report, Diag *diag);

#endif
