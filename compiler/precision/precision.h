/* Mixed precision: what the choose-precision pass does, and what it found out. */
#ifndef QCC_COMPILER_PRECISION_PRECISION_H
#define QCC_COMPILER_PRECISION_PRECISION_H

#include "compiler/compile.h"
#include "compiler/fidelity.h"
#include "compiler/precision/advice.h"
#include "compiler/precision/errors.h"
#include "compiler/precision/lifting.h"
#include "compiler/precision/overrides.h"
#include "passes/quantize/statistics.h"

typedef struct Precision {
    Arena *arena;
    const CompileOptions *options;
    const Samples *samples;
    QuantizeOptions *quantize;
    const DimBindings *typical;

    /* From precision_prepare. */
    Overrides overrides;
    double float_score; /* with --max-drop, in points */

    /* From precision_choose. */
    Lifter lifter;    /* has no sites without real samples */
    Plan start, plan; /* before and after lifting */
} Precision;

/* For the float graph, before calibration, so that bad overrides or labels fail soon. */
bool precision_prepare(Precision *p, const Graph *g);
/* For a graph that has its ranges from these statistics. */
bool precision_tune_headroom(const Precision *p, Graph *g, const Statistics *statistics);
/* A PassOptions.choose_precision, whose context is a Precision. */
bool precision_choose(void *context, Graph *g);

/* The estimated time that a plan adds to that without lifting, as a part of it. */
double precision_slowdown(const Precision *p, const Plan *plan);
Advice precision_advise(const Precision *p, const Fidelity *fidelity);
LayerErrors precision_errors(const Precision *p, const Graph *original, const Fidelity *fidelity);

#endif
