"""The accuracy of qcc beside ONNX Runtime and NNCF. docs/accuracy.md gives the method."""
