#include "compiler/report.h"

#include <inttypes.h>
#include <math.h>

/* Below this, the noise has a sixth of the signal's amplitude, and decisions start to change. */
static const double POOR_SQNR_DB = 15;

enum { MOST_LISTED = 8 };

/* Names come from the model, and must not steer the terminal. */
static void print_name(const char *name, FILE *stream) {
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        fputc(*c < ' ' || *c == 127 ? '?' : *c, stream);
}

static void print_size(int64_t bytes, FILE *stream) {
    if (bytes < 1000000)
        fprintf(stream, "%.1f kB", (double)bytes / 1e3);
    else
        fprintf(stream, "%.1f MB", (double)bytes / 1e6);
}

static void print_float_layers(const Report *report, FILE *stream) {
    int count = 0;
    for (int i = 0; i < report->layers.count; i++) {
        const LayerReport *layer = &report->layers.items[i];
        if (!layer->reason || count++ >= MOST_LISTED)
            continue;
        fputs("  float    ", stream);
        print_name(node_label(layer->node), stream);
        fputs(": ", stream);
        print_name(layer->reason, stream);
        fputc('\n', stream);
    }
    if (count > MOST_LISTED)
        fprintf(stream, "  float    and %d more layers; see report.json\n", count - MOST_LISTED);
}

static bool computes_in_float(const Node *n) {
    bool moves = n->desc->flags & OP_MOVES_DATA || n->desc->quant == QUANT_KEEPS_SCALE;
    return n->in_count && n->out_count && !n->desc->macs && !moves && n->op != OP_DEQUANTIZE &&
           n->op != OP_QUANTIZE && n->in[0] && n->in[0]->type.elem == ELEM_F32;
}

static void print_float_operators(const Report *report, FILE *stream) {
    int counts[OP_COUNT] = {0}, kinds = 0;
    FOR_EACH_NODE (n, report->graph)
        counts[n->op] += computes_in_float(n);
    for (Opcode op = 0; op < OP_COUNT; op++)
        if (counts[op])
            fprintf(stream, "%s%d %s", kinds++ ? ", " : "  float    ", counts[op],
                    op_desc(op)->name);
    if (kinds)
        fputs(": 8 bits would lose much there, or save little\n", stream);
}

static void print_fidelity(const Report *report, FILE *stream) {
    for (int i = 0; i < report->graph->outputs.count; i++) {
        const OutputFidelity *output = &report->fidelity.outputs[i];
        if (output->sqnr_db >= SQNR_LIMIT_DB)
            fputs("  SQNR     exact    ", stream);
        else
            fprintf(stream, "  SQNR     %4.1f dB  ", output->sqnr_db);
        print_name(port_name(report->graph->outputs.items[i]), stream);
        fputs(output->indirect ? " (of the float tensors it is made from)\n" : "\n", stream);
    }
    if (report->sets_aside)
        fprintf(stream,
                "  samples  %" PRId64 ", of which %" PRId64 " were set aside to measure SQNR",
                report->calibration_samples, report->fidelity.samples);
    else
        fprintf(stream, "  samples  %" PRId64 ", too few to set any aside, so the SQNR is too kind",
                report->calibration_samples);
    fputs(report->timing_only ? "; random, so for timing only\n" : "\n", stream);
}

void summary_print(const Report *report, FILE *stream) {
    bool is_float = report->options->float_only;
    fprintf(stream, "%s: %s bundle in ", report->name, is_float ? "float" : "INT8");
    print_name(report->options->folder, stream);
    fputc('\n', stream);
    if (!is_float) {
        /* Rounded down, so that 100% means all. */
        fprintf(stream, "  INT8     %d of %d layers, %.1f%% of the multiply-adds\n",
                report->int8_layers, report->layers.count,
                floor(report->int8_mac_share * 1000) / 10);
        print_float_layers(report, stream);
        print_float_operators(report, stream);
    }
    fputs("  weights  ", stream);
    print_size(report->weight_bytes, stream);
    if (!is_float) {
        fputs(", against ", stream);
        print_size(report->float_weight_bytes, stream);
        fputs(" in float", stream);
    }
    fputc('\n', stream);
    if (report->fidelity.outputs)
        print_fidelity(report, stream);
    fflush(stream); /* warnings follow it */
}

static void advise(const Report *report, Diag *diag) {
    if (report->options->optimization == 0)
        diag_note(diag, "-O1, the default, is more accurate than -O0");
    diag_note(diag, "check that the calibration data is typical and prepared as the model expects "
                    "(--mean, --std, --bgr); --precision f32 loses nothing");
}

bool summary_meets_target(const Report *report, Diag *diag) {
    const CompileOptions *options = report->options;
    bool met = true;
    for (int i = 0; report->fidelity.outputs && i < report->graph->outputs.count; i++) {
        double db = report->fidelity.outputs[i].sqnr_db;
        if (options->has_min_sqnr && db < options->min_sqnr_db)
            met = diag_error(
                diag,
                "output '%s' has an SQNR of %.2f dB, below --min-sqnr %g; no bundle was written",
                port_name(report->graph->outputs.items[i]), db, options->min_sqnr_db);
    }
    if (!met)
        advise(report, diag);
    return met;
}

void summary_warn(const Report *report, Diag *diag) {
    if (report->timing_only)
        diag_warning(diag, "calibrated on random data: the bundle is for timing only");
    if (report->timing_only || report->options->has_min_sqnr || !report->fidelity.outputs)
        return;
    int before = diag->warnings;
    for (int i = 0; i < report->graph->outputs.count; i++)
        if (report->fidelity.outputs[i].sqnr_db < POOR_SQNR_DB)
            diag_warning(
                diag, "POOR ACCURACY: output '%s' has an SQNR of only %.1f dB against float",
                port_name(report->graph->outputs.items[i]), report->fidelity.outputs[i].sqnr_db);
    if (diag->warnings > before)
        advise(report, diag);
}
