"""Judges posts and returns cleaned versions of those that can be saved."""

from inference.errors import SetupError
from memedetox.moderator import Moderator, Result
from streams.messages import Cleaned, Verdict

__all__ = ["Cleaned", "Moderator", "Result", "SetupError", "Verdict"]
