/* What a finished job leaves on the disk: a bundle or an ONNX file, the report and the depfile. */
#ifndef QCC_COMPILER_PRODUCT_H
#define QCC_COMPILER_PRODUCT_H

#include "compiler/job.h"

/* These two fail before the passes take their time. */
bool product_can_write(const Job *job);
bool product_can_write_extras(const Job *job);

/* Measures the graph, holds it to its targets, writes it and prints the summary. */
Outcome product_deliver(Job *job);
/* If one was asked for. `target` is the last file that was written. */
bool product_write_depfile(const Job *job, const char *target);

#endif
