#ifndef QCC_RUNTIME_CPU_LAYER_PEAK_H
#define QCC_RUNTIME_CPU_LAYER_PEAK_H

#include "runtime/kernel.h"

/* Runs the product kernel for some microseconds on data that stays in the first cache, and returns
 * its multiply-adds. Timing this gives one core's peak. */
int64_t qcc_peak_burst(QccIsa isa, bool int8);

#endif
