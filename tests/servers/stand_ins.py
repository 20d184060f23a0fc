"""A language model that can be made slow, taken down or told what to say. Give it to `web_server`."""

import base64
import json
import re
import time
from dataclasses import dataclass, field

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


@dataclass
class LanguageModel:
    """It rewrites by dropping the bracketed words, and has one reply for every picture."""

    seconds: float = 0
    is_up: bool = True
    about_pictures: str = "The meme implies that Mondays are long."
    asked: list = field(default_factory=list)

    def about(self, picture):
        return self.about_pictures

    def __call__(self, request):
        self.asked.append(json.loads(request.rfile.read(int(request.headers["Content-Length"]))))
        content = self.asked[-1]["messages"][-1]["content"]
        if isinstance(content, str):
            reply = re.sub(r" ?\[.*?\]", "", content)
        else:
            reply = self.about(base64.b64decode(content[0]["image_url"]["url"].partition(",")[2]))
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
        usage = {"prompt_tokens": len(content), "completion_tokens": len(reply.split())}
        time.sleep(self.seconds)
        if self.is_up:
            request.answer(
                200, json.dumps({"choices": [choice], "usage": usage}).encode(), Content_Type="application/json"
            )
        else:
            request.answer(503, b"{}", Content_Type="application/json")
