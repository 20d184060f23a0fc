"""A client for any OpenAI-compatible server."""

from inference.chat.client import Chat

__all__ = ["Chat"]
