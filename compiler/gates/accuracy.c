#include "compiler/gates/accuracy.h"

#include <string.h>

enum { RESAMPLES = 2000 };

/* On a set that holds sample i counts[i] times. */
static double gain_on(const Metric *metric, const Scoring *sides, const int *counts) {
    if (metric->rescore)
        return metric->rescore(&sides[CANDIDATE], counts) -
               metric->rescore(&sides[BASELINE], counts);
    double sum = 0;
    for (int64_t i = 0; i < sides->samples; i++)
        sum += counts[i] * (sides[CANDIDATE].merits[i] - sides[BASELINE].merits[i]);
    return sum / (double)sides->samples;
}

AccuracyComparison accuracy_compare(const Metric *metric, const Scoring sides[SIDES],
                                    double tolerance) {
    Arena *arena = sides->arena;
    int64_t samples = sides->samples;
    AccuracyComparison out = {0};
    int *counts = NEW_ARRAY(arena, int, samples);
    for (int64_t i = 0; i < samples; i++) {
        counts[i] = 1;
        out.better += sides[CANDIDATE].merits[i] > sides[BASELINE].merits[i];
        if (sides[CANDIDATE].merits[i] < sides[BASELINE].merits[i])
            LIST_PUSH(arena, &out.worse, i);
    }
    out.gain.value = gain_on(metric, sides, counts);

    Numbers gains = {0};
    for (uint64_t draw = 0; gains.count < RESAMPLES;) {
        memset(counts, 0, (size_t)samples * sizeof(int));
        for (int64_t i = 0; i < samples; i++)
            counts[scatter_bits(draw++) % (uint64_t)samples]++;
        LIST_PUSH(arena, &gains, gain_on(metric, sides, counts));
    }
    out.gain.low = numbers_quantile(&gains, 0.025);
    out.gain.high = numbers_quantile(&gains, 0.975);
    out.verdict = verdict_of((Change){-out.gain.value, -out.gain.high, -out.gain.low}, tolerance);
    return out;
}
