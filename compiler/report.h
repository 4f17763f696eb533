/* What a compile did: as report.json, and as the summary for people. */
#ifndef QCC_COMPILER_REPORT_H
#define QCC_COMPILER_REPORT_H

#include "compiler/checks/input_range.h"
#include "compiler/compile.h"
#include "compiler/fidelity.h"
#include "compiler/precision/advice.h"
#include "compiler/precision/errors.h"

enum { REPORT_VERSION = 1 };

/* A node that multiplies and sums. */
typedef struct {
    const Node *node;
    bool is_int8;
    int64_t macs;       /* at the typical shapes */
    const char *reason; /* why an INT8 build leaves it in float, else NULL */
} LayerReport;

typedef struct Precision Precision;

typedef struct {
    const CompileOptions *options;
    const char *name;
    const Graph *graph;
    const Graph *original; /* in float, with the same ids */
    DimBindings typical;
    bool keeps_scales; /* of a model that was already quantized */
    bool timing_only;
    int64_t calibration_samples;
    const InputRange *input_ranges; /* may be NULL */
    bool sets_aside;                /* whether the fidelity's samples took no part in calibration */

    /* From report_measure, which a float build has no use for. */
    Fidelity fidelity;
    LayerErrors errors; /* empty with random data */
    double slowdown;    /* the estimated time that lifting added, as a part of the whole */
    double headroom_factor;
    double float_score, score; /* with --max-drop, in points */
    Advice advice;
    const OutputFidelity *bundle_fidelity; /* beside an export's, by output; or NULL */

    /* From report_survey. */
    LIST(LayerReport) layers;
    int int8_layers;
    double int8_mac_share;
    int64_t weight_bytes, float_weight_bytes;
} Report;

void report_survey(Arena *arena, Report *report);
/* Compares the graph with the original. */
bool report_measure(Report *report, const Precision *precision);
const char *report_json(Arena *arena, const Report *report);

void summary_print(const Report *report, FILE *stream);
/* False, after an error, if an output misses --min-sqnr, or the metric --max-drop. */
bool summary_meets_target(const Report *report, Diag *diag);
/* Of poor fidelity where no target was set, and of a bundle that is for timing only. */
void summary_warn(const Report *report, Diag *diag);

#endif
