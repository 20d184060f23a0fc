"""A client for any OpenAI-compatible server."""

import threading
from collections.abc import Sequence

import openai
from openai.types.chat import ChatCompletionMessageParam

from inference.errors import DependencyDown, SetupError
from inference.settings import InferenceSettings
from inference.timing import Stopwatch


class Chat:
    def __init__(self, settings: InferenceSettings, stopwatch: Stopwatch | None = None) -> None:
        if not (settings.llm_url and settings.llm_model):
            raise SetupError("Set MEMEDETOX_LLM_URL and MEMEDETOX_LLM_MODEL")
        self._model, self._stopwatch = settings.llm_model, stopwatch or Stopwatch()
        self._slots = threading.BoundedSemaphore(settings.llm_concurrency)
        # The client backs off between tries, and honours Retry-After. Given no key, it would send OPENAI_API_KEY.
        self._client = openai.OpenAI(
            base_url=settings.llm_url,
            api_key=settings.llm_api_key.get_secret_value() if settings.llm_api_key else "none",
            timeout=settings.llm_timeout,
            max_retries=settings.llm_retries,
        )

    def reply(self, messages: Sequence[ChatCompletionMessageParam], tokens: int, temperature: float) -> str | None:
        """The reply, or `None` if it was refused, empty or cut off."""
        try:
            with self._slots, self._stopwatch("llm"):
                completion = self._client.chat.completions.create(
                    model=self._model, messages=messages, max_tokens=tokens, temperature=temperature
                )
            if usage := completion.usage:
                self._stopwatch.report_tokens("prompt", usage.prompt_tokens or 0)
                self._stopwatch.report_tokens("completion", usage.completion_tokens or 0)
            choice = completion.choices[0]
            return (choice.message.content or None) if choice.finish_reason in {"stop", None} else None
        except (openai.BadRequestError, openai.UnprocessableEntityError):  # How hosted filters refuse a prompt.
            return None
        except (openai.AuthenticationError, openai.PermissionDeniedError, openai.NotFoundError) as error:
            raise SetupError(
                f"The language model server answered {error.status_code}: "
                "check MEMEDETOX_LLM_URL, MEMEDETOX_LLM_MODEL and MEMEDETOX_LLM_API_KEY"
            ) from None
        # The client validates nothing, so a proxy's page in place of a completion surfaces as any of the last four.
        except (openai.APIError, AttributeError, IndexError, TypeError, ValueError) as error:
            raise DependencyDown(f"the language model server failed: {type(error).__name__}") from None
