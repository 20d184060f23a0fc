"""Validators that policies, reviews and settings share."""

from pydantic import BeforeValidator

lower_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
"""Takes a name or a choice in any letter case."""
