"""Validation errors in one line."""

from pydantic import ValidationError


def summarise(error: ValidationError) -> str:
    """Where and what, without the offending values: they may be users' text or secrets."""
    problems = [
        (".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, "))
        for problem in error.errors(include_input=False)[:3]
    ]
    return "; ".join(f"{where}: {what}" if where else what for where, what in problems)
