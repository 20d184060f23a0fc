"""Turns what the models found into the messages that we publish."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from inference.detox.edits import TextEdit
from inference.detox.outcome import Cleaning, Edit
from inference.errors import BadPost
from inference.judge import Judge
from inference.judgement import Content, Judgement, PictureJudgement
from inference.pictures.encode import media_type
from inference.pictures.pdq import Look
from inference.reposts import Reposts
from streams.messages import Blur, Cleaned, CleanedMedia, Decided, Error, JudgedMedia, Rewrite, Scores, Source, Verdict
from streams.posts import Envelope
from streams.private import Flagged

_NOT_HASHED = Look("0" * 64, 0)


def judge_envelope(judge: Judge, post: Envelope, reposts: Reposts | None = None) -> Judgement | BadPost:
    return judge.judge_post(post.content, reposts) if isinstance(post.content, Content) else post.content


def verdict_of(judge: Judge, post: Envelope, outcome: Judgement | BadPost, source: Source | None) -> Verdict:
    fields: dict[str, Any]
    if isinstance(outcome, BadPost):
        fields = {"action": "error", "error": Error(code=outcome.code, message=outcome.message, media=outcome.media)}
    else:
        fields = {
            "action": outcome.decision.action,
            "rule": outcome.decision.rule,
            "class_": outcome.post_class,
            "language": outcome.language,
            "scores": outcome.scores,
            "text_scores": outcome.text.scores if outcome.text else {},
            "media": [_judged_media(picture) for picture in outcome.pictures],
        }
    verdict = Verdict(
        id=post.id,
        revision=post.revision,
        decision_id="",
        decided_at=datetime.now(UTC),
        source=source,
        model=judge.runtime.bundle.version,
        policy=judge.rulebook.label,
        shadow=judge.policy.shadow,
        metadata=post.metadata,
        **fields,
    )
    return verdict.model_copy(update={"decision_id": decision_id(verdict)})


def decision_id(verdict: Verdict) -> str:
    source = verdict.source and verdict.source.model_dump()
    grounds = [verdict.id, verdict.revision, source, verdict.model, verdict.policy, verdict.action]
    return hashlib.sha256(json.dumps(grounds).encode()).hexdigest()[:32]


def cleaned_of(decided: Verdict | Flagged, post: Envelope, before: Scores, cleaning: Cleaning) -> Cleaned:
    shared = {name: getattr(decided, name) for name in Decided.model_fields.keys() - {"schema_version"}}
    shared |= {"scores_before": before, "shadow": decided.shadow, "metadata": post.metadata}
    if cleaning.after is None:
        return Cleaned(status="withheld", reason=cleaning.reason, **shared)
    return Cleaned(
        status="cleaned",
        text=cleaning.text,
        media=[_cleaned_media(picture) for picture in cleaning.after.pictures],
        edits=[_edit(edit) for edit in cleaning.edits],
        scores_after=dict(cleaning.after.scores),
        **shared,
    )


def _judged_media(judged: PictureJudgement) -> JudgedMedia:
    look = judged.looks[0] if judged.looks else _NOT_HASHED
    return JudgedMedia(
        sha256=judged.picture.sha256,
        pdq=look.hash,
        pdq_quality=look.quality,
        width=judged.width,
        height=judged.height,
        frames=judged.picture.frame_count,
        text=judged.text,
        unread=judged.facts.unread,
        scores=judged.scores,
    )


def _cleaned_media(judged: PictureJudgement) -> CleanedMedia:
    picture = judged.picture
    return CleanedMedia(
        data=base64.b64encode(picture.data).decode(), media_type=media_type(picture), sha256=picture.sha256
    )


def _edit(edit: Edit) -> Blur | Rewrite:
    if isinstance(edit.change, TextEdit):
        return Rewrite(media=edit.media, span=(edit.change.start, edit.change.end), after=edit.change.after)
    assert edit.media is not None
    return Blur(media=edit.media, box=edit.change)
