"""Data set readers, fitting, calibration and evaluation."""

import inference  # noqa: F401  It turns telemetry off, before a module here loads a library.
