#include "passes/pass.h"

bool pass_choose_precision(Graph *g, const PassOptions *options) {
    return !options->choose_precision || options->choose_precision(options->precision_context, g);
}
