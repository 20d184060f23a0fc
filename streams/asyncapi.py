"""The public topics as an AsyncAPI document, made from the message models."""

from importlib.metadata import version
from typing import Any

from pydantic.json_schema import models_json_schema

from moderation.posts.messages import Cleaned, Verdict
from moderation.posts.reading import Post
from moderation.posts.reviews import Review
from streams import records
from streams.settings import StreamSettings

_KEY = {"kafka": {"key": {"type": "string", "description": "The post's id. With a null value, the post was deleted."}}}
_LETTER_HEADERS = {
    records.ERROR_CODE: "The verdict's error code.",
    records.ERROR_MESSAGE: "The verdict's error message.",
    records.SOURCE: "The original's topic, partition and offset, as JSON.",
    records.OMITTED: "Present if the value was too large, and is empty.",
    records.KEYLESS: "Present if the original had no key, and the topic is compacted.",
}


def document() -> dict[str, Any]:
    payloads, definitions = models_json_schema(
        [(Post, "validation"), (Verdict, "serialization"), (Cleaned, "serialization"), (Review, "validation")],
        ref_template="#/components/schemas/{model}",
    )
    # AsyncAPI gives this OpenAPI keyword another shape.
    del definitions["$defs"]["Cleaned"]["properties"]["edits"]["items"]["discriminator"]
    messages: dict[str, Any] = {
        name: {"payload": payload, "bindings": _KEY}
        for name, payload in zip(("posts", "verdicts", "cleaned", "reviews"), payloads.values(), strict=True)
    }
    headers = {name: {"type": "string", "description": meaning} for name, meaning in _LETTER_HEADERS.items()}
    messages["dead_letters"] = {
        "contentType": "application/octet-stream",
        "description": "The original key and value.",
        "headers": {"type": "object", "properties": headers},
    }
    topics = {name: StreamSettings.model_fields[f"topic_{name}"] for name in messages}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "memedetox", "version": version("memedetox")},
        "defaultContentType": "application/json",
        "channels": {
            name: {"address": topic.default, "description": topic.description, "messages": {name: messages[name]}}
            for name, topic in topics.items()
        },
        "operations": {
            name: {
                "action": "receive" if name in {"posts", "reviews"} else "send",
                "channel": {"$ref": f"#/channels/{name}"},
            }
            for name in topics
        },
        "components": {"schemas": definitions["$defs"]},
    }
