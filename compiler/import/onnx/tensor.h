/* ONNX's tensors and declarations. */
#ifndef QCC_COMPILER_IMPORT_ONNX_TENSOR_H
#define QCC_COMPILER_IMPORT_ONNX_TENSOR_H

#include "compiler/import/source.h"
#include "compiler/import/stored.h"
#include "onnx.pb-c.h"

typedef struct {
    Arena *arena;
    Diag *diag;
    SideFiles side;
    int64_t opset;
    int nodes; /* in all graphs so far */
} OnnxReader;

/* Gives `out` a value or a problem. False if the tensor is damaged. */
bool onnx_read_tensor(OnnxReader *r, const Onnx__Tensor *proto, SourceTensor *out);
SourceTensor onnx_read_declaration(OnnxReader *r, const Onnx__Declaration *proto);

#endif
