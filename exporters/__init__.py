"""PyTorch modules to a model bundle of ONNX graphs."""

import inference  # noqa: F401  It turns telemetry off, before a module here loads a library.
