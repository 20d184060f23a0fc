"""Data set readers, fitting, calibration and evaluation."""
