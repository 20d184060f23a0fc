"""Writes a module as an ONNX graph, and that graph in fp16 and int8."""
