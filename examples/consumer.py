"""A platform's side of the answers: `python consumer.py BROKERS VERDICTS CLEANED` prints what each post may show.

It keeps its state in memory, so it reads from the start. Keep yours in your database, and commit after writing there.
"""

import json
import sys
from dataclasses import dataclass, field
from datetime import datetime

from confluent_kafka import Consumer


def rank(verdict: dict) -> tuple:
    """For one revision, a reviewer outranks the model, and an error never replaces a judgement."""
    if verdict.get("decided_by") == "reviewer":  # By the review's offset, so that a redelivery undoes no later one.
        return verdict["revision"], 2, verdict["source"]["offset"]
    return verdict["revision"], verdict["action"] != "error", datetime.fromisoformat(verdict["decided_at"])


@dataclass
class Post:
    """Records may come twice and in any order, and the outcome is the same."""

    revision: int = 0
    verdict: dict | None = None
    cleaned: dict[str, dict] = field(default_factory=dict)
    rulings: dict[int, bool] = field(default_factory=dict)
    is_deleted: bool = False

    def edited(self, revision: int) -> None:
        """Call it as you store an edit: the verdict on the old words must not let the new ones through."""
        self.revision = max(self.revision, revision)

    def overrule(self, revision: int, *, allow: bool) -> None:
        self.edited(revision)
        self.rulings[revision] = allow

    def receive(self, record: dict | None) -> None:
        if record is None:  # For good: a duplicate of an older record may still follow.
            self.is_deleted, self.verdict, self.cleaned = True, None, {}
        elif self.is_deleted or record["shadow"]:
            return
        elif "status" in record:
            # One that was withheld while a server was down does not replace one that was cleaned.
            if record["status"] == "cleaned":
                self.cleaned[record["decision_id"]] = record
        elif self.verdict is None or rank(record) > rank(self.verdict):
            self.verdict = record
            self.edited(record["revision"])

    def shown(self) -> str | dict:
        """`original`, `nothing`, or the cleaned record."""
        if self.revision in self.rulings and not self.is_deleted:
            return "original" if self.rulings[self.revision] else "nothing"
        if self.verdict is None or self.verdict["revision"] < self.revision:
            return "nothing"
        if self.verdict["action"] == "allow":
            return "original"
        return self.cleaned.get(self.verdict["decision_id"], "nothing")


if __name__ == "__main__":
    brokers, *topics = sys.argv[1:]
    settings = {"group.id": "example", "auto.offset.reset": "earliest", "enable.auto.commit": False}
    consumer, posts = Consumer({"bootstrap.servers": brokers} | settings), {}
    consumer.subscribe(topics)
    while True:
        message = consumer.poll(1)
        if message is not None and not message.error() and message.key():
            post = posts.setdefault(post_id := message.key().decode(errors="replace"), Post())
            post.receive(json.loads(message.value()) if message.value() else None)
            print(json.dumps({"id": post_id, "revision": post.revision, "shown": post.shown()}), flush=True)
