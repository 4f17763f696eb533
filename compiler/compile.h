/* The whole pipeline: from a model and samples to a bundle. */
#ifndef QCC_COMPILER_COMPILE_H
#define QCC_COMPILER_COMPILE_H

#include "codegen/target.h"
#include "compiler/data/data.h"
#include "compiler/import/import.h"
#include "compiler/statistics/file.h"
#include "passes/quantize/quantize.h"

typedef struct DropTarget DropTarget;

/* An option's number, where no value can stand for its absence. */
typedef struct {
    bool given;
    double value;
} Limit;

typedef struct {
    const char *model;
    ImportOptions import;
    bool only_to_look; /* the graph is printed or drawn, so its weights may be missing */
    bool use_global_stats;
    Strings rule_files;
    Inspection inspection;

    bool float_only;
    Scheme scheme;
    DataOptions calibration;          /* its path may be NULL if nothing calibrates */
    const StatisticsFile *statistics; /* may be NULL; stands in for the data */
    int optimization;                 /* 0, 1 or 2 */
    Recipe recipe;
    const char *overrides; /* a file, or NULL */
    Limit min_sqnr_db;
    Limit max_slowdown;     /* in percent */
    const DropTarget *drop; /* NULL without --max-drop */
    int threads;            /* 0: all that the process may use */

    Target target;
    bool embed_weights, shared;
    const char *folder;
    const char *depfile;        /* may be NULL; it needs read_log_start before anything is read */
    const char *depfile_target; /* NULL: the last file that is written */
    const char *onnx;           /* the file to write in place of a bundle, or NULL */
    const char *name;           /* NULL: made from the model's file name */
    const char *page;           /* the HTML report, or NULL; it needs inspection.keeps_stages */
    FILE *summary;              /* NULL for none */
} CompileOptions;

static inline bool has_accuracy_target(const CompileOptions *options) {
    return options->min_sqnr_db.given || options->drop;
}

/* The command line's exit statuses. */
typedef enum { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_USAGE, OUTCOME_GATE_MISSED } Outcome;

Outcome compile_bundle(const CompileOptions *options, Diag *diag);
/* Writes a statistics file of a shard of the calibration data. */
bool compile_statistics(const CompileOptions *options, Shard shard, const char *path, Diag *diag);
/* Imports the model and runs the named passes. With NULL it runs those of a float build, and
 * refuses unsupported operators. */
Graph *compile_graph(Arena *arena, const CompileOptions *options, const Strings *pass_names,
                     Diag *diag);

Ports graph_input_ports(Arena *arena, const Graph *g);
Ports graph_output_ports(Arena *arena, const Graph *g);

#endif
