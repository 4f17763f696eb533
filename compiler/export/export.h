/* Writes a graph as standard ONNX, with QuantizeLinear and DequantizeLinear where it is INT8. */
#ifndef QCC_COMPILER_EXPORT_EXPORT_H
#define QCC_COMPILER_EXPORT_EXPORT_H

#include "ir/graph.h"

/* Under SCHEME_SYMMETRIC, activations are int8 with a zero point of 0, and biases stay float. */
bool graph_write_onnx(const Graph *g, const char *path, Diag *diag);

#endif
