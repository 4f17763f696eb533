/* Sums of signal and noise over many runs: of a whole tensor, and of each of its channels. */
#ifndef QCC_COMPILER_PRECISION_TALLY_H
#define QCC_COMPILER_PRECISION_TALLY_H

#include "compiler/data/data.h"

/* An exact result counts as this many dB, and one that lost a finite value as its negative. */
enum { SQNR_LIMIT_DB = 200 };

/* "Noise" is always the error's energy over the signal's, so that independent noises add. */
double noise_of(double error_energy, double signal_energy);
/* The SQNR in hundredths. Both round away the last bits of libm, which differ between machines. */
double noise_to_db(double noise);
double noise_from_db(double db);

typedef struct Tally Tally;

/* With a type, it also counts along the axes that could hold channels. */
Tally *tally_create(Arena *arena, const Type *type);
/* Leaves out the rows marked in `hidden`, which may be NULL, the repeats that fill up a fixed
 * batch, and elements of `expected` that are not finite. */
void tally_add(Tally *tally, const Tensor *expected, const float *actual, const bool *hidden,
               const Feed *feed);
double tally_noise(const Tally *tally);

/* Stands for all channels that stay within 0..1. They count as one: a rare class's probability is
 * small, but is read on the same scale as the others. */
enum { UNIT_CHANNELS = -1 };

typedef struct {
    bool mixed; /* some channel has under a twentieth of the whole's size; else the rest is unset */
    int axis, worst_channel;
    double worst, mean; /* noises */
} ChannelNoise;

ChannelNoise tally_channels(const Tally *tally);

#endif
