"""Reads a `transformers` classifier that an operator names: its labels, its kind and its preprocessing."""
