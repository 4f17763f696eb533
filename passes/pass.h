/* The passes, and the runner that verifies, prints, dumps and times them. */
#ifndef QCC_PASSES_PASS_H
#define QCC_PASSES_PASS_H

#include "ir/print.h"
#include "ir/scene.h"
#include "passes/rules/rules.h"

/* How to choose scales; passes/quantize/ defines it. */
typedef struct QuantizeOptions QuantizeOptions;

typedef struct {
    bool use_global_stats;       /* fold-batch-norm: fold in training mode too */
    LIST(const RuleSet *) rules; /* simplify: the user's own */
    /* calibrate: sets the range of each f32 value. NULL if there is no data. */
    bool (*measure)(void *context, Graph *g);
    void *measure_context;
    /* choose-precision: gives nodes their reasons to stay float. NULL leaves them as they are. */
    bool (*choose_precision)(void *context, Graph *g);
    void *precision_context;
    const QuantizeOptions *quantize; /* NULL for the defaults */
} PassOptions;

typedef struct {
    const char *name;
    const char *summary;
    bool quantizes; /* left out of a float build */
    bool (*run)(Graph *g, const PassOptions *options);
} Pass;

#define PASS(function, name, quantizes, summary)                                                   \
    bool function(Graph *g, const PassOptions *options);
#include "passes/passes.def"
#undef PASS

/* In pipeline order. */
extern const Pass passes[];
extern const int pass_count;
/* NULL if there is none. */
const Pass *pass_find(const char *name);

/* Names here are of passes; "all" stands for every one, and "import" for the graph as given. */
typedef struct {
    const char *dump_dir; /* gets NN-PASS.qir and NN-PASS.dot for each stage */
    Strings print_before, print_after, disabled;
    const char *stop_after;
    bool print_changed;
    Focus focus;       /* of pictures */
    bool keeps_stages; /* in the graph's journal; dump_dir and print_changed do so too */
    bool time_passes;  /* on the diagnostics' stream */
    FILE *out;         /* where graphs are printed */
} Inspection;

typedef struct PassRunner PassRunner;

/* Dumps and prints the "import" stage. NULL on failure. */
PassRunner *pass_runner_start(Graph *g, const PassOptions *options, const Inspection *inspection);
/* Runs and verifies one pass, unless it is disabled or the runner has stopped. */
bool pass_runner_run(PassRunner *runner, const Pass *pass);
/* Whether stop_after has been reached. */
bool pass_runner_stopped(const PassRunner *runner);
/* Completes the dumps and prints the times. Call it after a failed pass too. */
bool pass_runner_finish(PassRunner *runner);

#endif
