"""Judges posts and returns cleaned versions of those that can be saved."""

from memedetox.name_clashes import our_packages

with our_packages():
    from inference.errors import SetupError
    from memedetox.moderator import Moderator, Result
    from moderation.posts.messages import Cleaned, Verdict

__all__ = ["Cleaned", "Moderator", "Result", "SetupError", "Verdict"]
