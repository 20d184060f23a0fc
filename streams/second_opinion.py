"""From the fast path's verdict to the one that is published, for the worker and for `moderate` alike."""

from datetime import timedelta

from inference.breaker import Breaker
from inference.errors import BadPost
from inference.interpret.opinion import Doubt, Meme, Opinion
from inference.interpret.store import Store
from inference.judge import Judge
from inference.judgement import Content, Judgement
from inference.pictures.decode import Picture
from inference.policy import INTERPRETED, Decision, Policy
from streams.messages import Interpretation, Verdict
from streams.outcomes import decision_id
from streams.posts import Envelope

# The time stays the fast path's, so that a slow answer does not beat the verdict on a later edit. A second opinion
# is just after it, and so beats a redelivery that got none.
_JUST_AFTER = timedelta(milliseconds=1)


def doubt_about(judge: Judge, post: Envelope, outcome: Judgement | BadPost) -> Doubt | None:
    return None if isinstance(outcome, BadPost) else judge.doubt(outcome, f"{post.id} {post.revision}")


def with_opinion(fast: Verdict, doubt: Doubt, opinion: Opinion, interpreter: str | None = None) -> Verdict:
    """With the same action."""
    reading, scores = opinion.reading, {} if opinion.score is None else {INTERPRETED: opinion.score}
    interpretation = Interpretation(
        status=opinion.status,
        cause=opinion.cause,
        reason=doubt.reason,
        media=doubt.media,
        fast_action=fast.action,
        interpreter=interpreter,
        **(reading.model_dump() if reading else {}),
    )
    media = [
        each.model_copy(update={"scores": each.scores | scores}) if index == doubt.media else each
        for index, each in enumerate(fast.media)
    ]
    changes = {"interpretation": interpretation, "scores": fast.scores | scores, "media": media}
    return fast.model_copy(update=changes | ({"decided_at": fast.decided_at + _JUST_AFTER} if reading else {}))


def meme_in(post: Envelope, verdict: Verdict, index: int) -> Meme | None:
    """`None` if the picture that was judged is no longer to be had at its URL."""
    if not isinstance(post.content, Content):
        return None
    try:
        picture = Picture.open(post.content.pictures[index])
    except BadPost:
        return None
    judged = verdict.media[index]
    return Meme(picture, judged.text, post.content.text) if picture.sha256 == judged.sha256 else None


class SecondOpinions:
    def __init__(self, judge: Judge, store: Store, breaker: Breaker | None = None) -> None:
        from inference.interpret.consultant import Consultant  # The client takes a second to import.

        self.consultant, self._breaker = Consultant(judge, store), breaker

    def on(self, post: Envelope, fast: Verdict, doubt: Doubt, until: float) -> Verdict:
        """`until` is on the monotonic clock."""
        meme, judge = meme_in(post, fast, doubt.media), self.consultant.judge.for_post(post.metadata)
        gone = Opinion("unavailable", cause="the picture cannot be read again, or has changed")
        opinion = self.consultant.consult(meme, until) if meme else gone
        verdict = with_opinion(fast, doubt, opinion, self.consultant.interpreter.name)
        verdict = verdict.model_copy(update={"metadata": post.metadata})
        # A policy that has gone on trial since must not change a verdict that counts.
        if fast.action == "error" or opinion.score is None or (judge.policy.shadow and not fast.shadow):
            return verdict
        firmer = self._firmer(judge.policy, Decision(fast.action, fast.rule), opinion.score)
        if firmer is None:
            return verdict
        changes = {"action": firmer.action, "rule": firmer.rule, "policy": judge.rulebook.label}
        verdict = verdict.model_copy(update=changes)
        return verdict.model_copy(update={"decision_id": decision_id(verdict)})

    def _firmer(self, policy: Policy, fast: Decision, score: float) -> Decision | None:
        guarded = second = policy.reconsider(fast, score)
        if self._breaker:
            # To this breaker an unchanged action is no automatic one: the classify agent's has counted it.
            guarded = self._breaker.guard(Decision("allow") if second == fast else second, policy.breaker)
        return None if fast.action in {second.action, guarded.action} else guarded
