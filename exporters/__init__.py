"""PyTorch modules to a model bundle of ONNX graphs."""
