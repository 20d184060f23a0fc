"""Opens a bundle's ONNX graphs on a CPU or GPU, and runs them in batches."""
