"""The runner, which takes parts through detectors, and what it gives back."""
