"""Fitting a head to labelled posts."""
