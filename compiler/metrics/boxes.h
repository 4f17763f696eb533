/* The true boxes of each photo, from a YOLO label folder or COCO's JSON. */
#ifndef QCC_COMPILER_METRICS_BOXES_H
#define QCC_COMPILER_METRICS_BOXES_H

#include "compiler/metrics/metric.h"

typedef struct {
    int64_t sample, category;
    double corners[4]; /* x1 y1 x2 y2 */
    double score;      /* of a detection */
    int order;         /* of arrival, which settles ties */
    bool crowd;
} Box;
typedef LIST(Box) Boxes;

/* Sets *fractions if the corners are fractions of the photo's sides, not pixels. */
bool boxes_read(const Scoring *s, Boxes *boxes, bool *fractions);
/* Intersection over union. Of a crowd, any part counts. */
double box_overlap(const Box *found, const Box *truth);

#endif
