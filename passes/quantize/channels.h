/* Sets of channels that must share a scale and a zero point, so that operators which only move
 * elements only copy bytes. */
#ifndef QCC_PASSES_QUANTIZE_CHANNELS_H
#define QCC_PASSES_QUANTIZE_CHANNELS_H

#include "ir/graph.h"

typedef struct {
    int parent;
    double low, high; /* what it must cover, zero included */
    double step;      /* the finest scale allowed */
    /* The layers that read it each wish for a scale. */
    double wish_sum;
    int wishes;
} ChannelSet;

typedef struct {
    Arena *arena;
    const bool *stored; /* from storage_plan */
    Values values;      /* all that need scales, in the graph's order */
    int *first;         /* by value id: its first channel in `sets` */
    LIST(ChannelSet) sets;
} Channels;

/* Joins the channels of all values that are stored in 8 bits or multiplied in INT8, and gives each
 * set its low and high. */
Channels channels_join(Arena *arena, const Graph *g);
/* `channel` is below the value's channel_count. */
ChannelSet *channels_set(const Channels *channels, const Value *v, int channel);

#endif
