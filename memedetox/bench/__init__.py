"""Measures speed: the bare pipeline, the worker through Kafka, and the baseline."""
