#include "compiler/report.h"

#include "compiler/precision/drop.h"
#include "compiler/terminal.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_LISTED = 8 };

static void print_size(int64_t bytes, FILE *stream) {
    if (bytes < 1000000)
        fprintf(stream, "%.1f kB", (double)bytes / 1e3);
    else
        fprintf(stream, "%.1f MB", (double)bytes / 1e6);
}

static void print_reason(const Node *n, const char *part, const char *reason, int *count,
                         FILE *stream) {
    if (!reason || (*count)++ >= MOST_LISTED)
        return;
    Arena *arena = n->graph->arena;
    fprintf(stream, "  float    %s%s: %s\n", part, printable(arena, node_label(n)),
            printable(arena, reason));
}

static void print_float_layers(const Report *report, FILE *stream) {
    int count = 0;
    for (int i = 0; i < report->layers.count; i++)
        print_reason(report->layers.items[i].node, "", report->layers.items[i].reason, &count,
                     stream);
    FOR_EACH_NODE (n, report->graph)
        if (!n->float_reason)
            print_reason(n, "the result of ", n->float_result, &count, stream);
        else if (!n->desc->macs)
            print_reason(n, "", n->float_reason, &count, stream);
    if (count > MOST_LISTED)
        fprintf(stream, "  float    and %d more; see report.json\n", count - MOST_LISTED);
    for (int i = 0; i < report->errors.count; i++)
        if (report->errors.items[i].lifted) {
            fprintf(stream, "  lifting  adds about %.1f%% to the time\n",
                    100 * fmax(report->slowdown, 0));
            break;
        }
}

static bool computes_in_float(const Node *n) {
    bool moves = n->desc->flags & OP_MOVES_DATA || n->desc->quant == QUANT_KEEPS_SCALE;
    return n->in_count && n->out_count && !n->desc->macs && !n->float_reason && !moves &&
           n->op != OP_DEQUANTIZE && n->op != OP_QUANTIZE && n->in[0] &&
           n->in[0]->type.elem == ELEM_F32;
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
        fputs(report->keeps_scales ? ": the model does not quantize their inputs\n"
                                   : ": 8 bits would lose much there, or save little\n",
              stream);
}

static const char *worst_channel_text(const Report *report, const ChannelNoise *c) {
    if (c->worst_channel == UNIT_CHANNELS)
        return arena_printf(report->graph->arena, "the channels of axis %d that lie within 0..1",
                            c->axis);
    return arena_printf(report->graph->arena, "channel %d of axis %d", c->worst_channel, c->axis);
}

static void print_fidelity(const Report *report, FILE *stream) {
    for (int i = 0; i < report->graph->outputs.count; i++) {
        const OutputFidelity *output = &report->fidelity.outputs[i];
        if (output->sqnr_db >= SQNR_LIMIT_DB)
            fputs("  SQNR     exact    ", stream);
        else
            fprintf(stream, "  SQNR     %4.1f dB  ", output->sqnr_db);
        fputs(printable(report->graph->arena, port_name(report->graph->outputs.items[i])), stream);
        if (output->channels.mixed && output->channels.worst > 0)
            fprintf(stream, " (%.1f dB in %s)", noise_to_db(output->channels.worst),
                    worst_channel_text(report, &output->channels));
        fputs(output->indirect ? " (of the float tensors it is made from)" : "", stream);
        if (report->bundle_fidelity)
            fprintf(stream, ", where a bundle has %.1f dB", report->bundle_fidelity[i].sqnr_db);
        fputc('\n', stream);
    }
    if (report->advice.max_slowdown > 0)
        fprintf(stream,
                "  hint     this can cost a point of accuracy; --max-slowdown %g would gain about "
                "%.0f dB\n",
                report->advice.max_slowdown, report->advice.its_gain_db);
    if (report->options->drop)
        fprintf(stream, "  score    %.2f points of %s, against %.2f in float\n", report->score,
                report->options->drop->metric->main_score, report->float_score);
    if (report->keeps_scales)
        fprintf(stream,
                "  samples  %" PRId64 ", used only to measure SQNR against the model as given",
                report->fidelity.samples);
    else if (report->sets_aside)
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
    const char *onnx = report->options->onnx;
    fprintf(stream, "%s: %s %s in %s\n", report->name, is_float ? "float" : "INT8",
            onnx ? "ONNX model" : "bundle",
            printable(report->graph->arena, onnx ? onnx : report->options->folder));
    if (!is_float) {
        /* Rounded down, so that 100% means all. */
        fprintf(stream, "  INT8     %d of %d layers, %.1f%% of the multiply-adds\n",
                report->int8_layers, report->layers.count,
                floor(report->int8_mac_share * 1000) / 10);
        if (report->keeps_scales)
            fputs("  scales   the model's own\n", stream);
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

/* As in "output 'y' has an SQNR of 12.34 dB". */
static const char *describe_output(const Report *report, int index) {
    const OutputFidelity *output = &report->fidelity.outputs[index];
    double db = fidelity_worst_db(output);
    return arena_printf(report->graph->arena, "output '%s' has an SQNR of %.2f dB%s%s",
                        port_name(report->graph->outputs.items[index]), db,
                        db < output->sqnr_db ? " in " : "",
                        db < output->sqnr_db ? worst_channel_text(report, &output->channels) : "");
}

static void name_worst_layers(const Report *report, Diag *diag) {
    enum { MOST_NAMED = 3 };
    double left = 0;
    for (int i = 0; i < report->errors.count; i++)
        left += report->errors.items[i].lifted ? 0 : report->errors.items[i].share;
    for (int i = 0, named = 0; i < report->errors.count && named < MOST_NAMED; i++) {
        const LayerError *e = &report->errors.items[i];
        if (e->lifted || e->share <= 0.01 * left)
            continue;
        diag_note(diag, "%.0f%% of the noise comes from %s%s", 100 * e->share / left,
                  e->is_storage ? "the result of " : "", node_label(e->node));
        named++;
    }
}

static void advise(const Report *report, bool missed, Diag *diag) {
    const CompileOptions *options = report->options;
    name_worst_layers(report, diag);
    if (options->optimization == 0)
        diag_note(diag,
                  "-O1, the default, is more accurate than -O0, and lifts layers out of INT8");
    else if (!recipe_uses(&options->recipe, TECHNIQUE_LIFTING))
        diag_note(diag, "--without lifting keeps every layer in INT8");
    else if (missed && options->max_slowdown.given)
        diag_note(diag, "a higher --max-slowdown lets more layers be lifted out of INT8");
    else if (missed && report->errors.count)
        diag_note(diag, "lifting layers out of INT8 did not reach it while a tenth of the "
                        "multiply-adds stayed there");
    else if (report->advice.min_sqnr_db > 0)
        diag_note(diag,
                  "try --min-sqnr %g, which lifts more layers out of INT8 and would add about "
                  "%.0f%% to the time",
                  report->advice.min_sqnr_db, 100 * report->advice.its_slowdown);
    else if (!missed)
        diag_note(diag, "try --min-sqnr DB, which lifts layers out of INT8 until that holds");
    diag_note(diag, "check that the calibration data is typical and prepared as the model expects "
                    "(--mean, --std, --bgr); --precision f32 loses nothing");
}

bool summary_meets_target(const Report *report, Diag *diag) {
    const CompileOptions *options = report->options;
    if (!report->fidelity.outputs)
        return true;
    bool met = true;
    for (int i = 0; options->min_sqnr_db.given && i < report->graph->outputs.count; i++)
        if (fidelity_worst_db(&report->fidelity.outputs[i]) < options->min_sqnr_db.value)
            met = diag_error(diag, "%s, below --min-sqnr %g; nothing was written",
                             describe_output(report, i), options->min_sqnr_db.value);
    if (options->drop && drop_exceeds(options->drop, report->float_score, report->score))
        met = diag_error(
            diag, "%s falls from %.2f to %.2f points, more than --max-drop %g; nothing was written",
            options->drop->metric->main_score, report->float_score, report->score,
            options->drop->most_points);
    if (!met)
        advise(report, true, diag);
    return met;
}

void summary_warn(const Report *report, Diag *diag) {
    if (report->timing_only)
        diag_warning(diag, "calibrated on random data: the bundle is for timing only");
    if (report->timing_only || has_accuracy_target(report->options) || !report->fidelity.outputs)
        return;
    int before = diag->warnings;
    for (int i = 0; i < report->graph->outputs.count; i++)
        if (fidelity_worst_db(&report->fidelity.outputs[i]) < POOR_SQNR_DB)
            diag_warning(diag, "POOR ACCURACY: %s", describe_output(report, i));
    if (diag->warnings > before)
        advise(report, false, diag);
}
