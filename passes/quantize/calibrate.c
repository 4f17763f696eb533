#include "passes/pass.h"
#include "passes/quantize/given.h"

bool pass_calibrate(Graph *g, const PassOptions *options) {
    if (graph_is_settled(g))
        return true;
    if (options->measure)
        return options->measure(options->measure_context, g);
    diag_error(g->diag, "calibration needs sample inputs");
    diag_note(g->diag, "give them with --calib DATA, or compile with --precision f32");
    return false;
}
