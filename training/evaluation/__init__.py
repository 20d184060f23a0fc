"""Measuring the served pipeline."""
