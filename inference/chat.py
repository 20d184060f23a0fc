"""A client for any OpenAI-compatible server."""

import threading
import time
from collections.abc import Sequence
from typing import Literal

import openai
from openai.types.chat import ChatCompletionMessageParam

from inference.errors import DependencyDown, SetupError
from inference.settings import InferenceSettings
from inference.timing import Stopwatch


class Chat:
    def __init__(
        self,
        settings: InferenceSettings,
        stopwatch: Stopwatch | None = None,
        name: Literal["llm", "interpreter"] = "llm",
    ) -> None:
        """`name` says whose settings to use."""
        server, self._variable = settings.server(name), f"MEMEDETOX_{name.upper()}"
        if server is None:
            raise SetupError(f"Set {self._variable}_URL and {self._variable}_MODEL")
        self._name, self._model, self._stopwatch = name, server.model, stopwatch or Stopwatch()
        self._slots = threading.BoundedSemaphore(server.concurrency)
        # The client backs off between tries, and honours Retry-After. Given no key, it would send OPENAI_API_KEY.
        self._client = openai.OpenAI(
            base_url=server.url,
            api_key=server.api_key.get_secret_value() if server.api_key else "none",
            timeout=server.timeout,
            max_retries=settings.llm_retries,
        )

    def reply(
        self,
        messages: Sequence[ChatCompletionMessageParam],
        tokens: int,
        temperature: float,
        *,
        whole: bool = True,
        until: float | None = None,
    ) -> str | None:
        """The reply, or `None` if it was refused, empty or, where it must be `whole`, cut off.

        With `until`, a time on the monotonic clock, there is one try, which waits no longer than that.
        """
        client = self._client
        if until is not None:
            if (left := until - time.monotonic()) <= 0:
                raise DependencyDown("the language model server did not answer in time")
            client = client.with_options(timeout=left, max_retries=0)
        try:
            with self._slots, self._stopwatch(self._name):
                completion = client.chat.completions.create(
                    model=self._model, messages=messages, max_tokens=tokens, temperature=temperature
                )
            if usage := completion.usage:
                self._stopwatch.report_tokens(self._name, "prompt", usage.prompt_tokens or 0)
                self._stopwatch.report_tokens(self._name, "completion", usage.completion_tokens or 0)
            choice = completion.choices[0]
            is_usable = choice.finish_reason in {"stop", None} or (choice.finish_reason == "length" and not whole)
            return ((choice.message.content or "").rpartition("</think>")[2].strip() or None) if is_usable else None
        except (openai.BadRequestError, openai.UnprocessableEntityError):  # How hosted filters refuse a prompt.
            return None
        except (openai.AuthenticationError, openai.PermissionDeniedError, openai.NotFoundError) as error:
            raise SetupError(
                f"The language model server answered {error.status_code}: "
                f"check {self._variable}_URL, {self._variable}_MODEL and {self._variable}_API_KEY"
            ) from None
        # The client validates nothing, so a proxy's page in place of a completion surfaces as any of the last four.
        except (openai.APIError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise DependencyDown(f"the language model server failed: {type(error).__name__}") from None
