"""One frame being cleaned: what was found in it, and how hard the next try goes at it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from PIL import Image

from inference.detox.blur import WIDTHS, blur, region
from inference.detox.edits import TextEdit
from inference.detox.locate import Findings
from inference.detox.redraw import redraw
from inference.judgement import Part
from inference.ocr.lines import Box
from inference.pictures.decode import as_shown


@dataclass(frozen=True)
class ViewPlan:
    view: Part
    findings: Findings
    wordings: Sequence[Sequence[TextEdit]]


@dataclass
class Retouch:
    frame: Image.Image
    plans: Sequence[ViewPlan]
    """One for each background that the frame was judged on."""
    wording: int = 0
    width: int = 0

    def edits_for(self, plan: ViewPlan) -> Sequence[TextEdit]:
        return plan.wordings[min(self.wording, len(plan.wordings) - 1)]

    def render(self, objects: Collection[str]) -> tuple[Image.Image, list[Box]]:
        """`objects` names the scores for things in the picture, which are blurred even where words cover them."""
        result, boxes, redrawn = self.frame, [], set()
        for plan, shown in zip(self.plans, as_shown(self.frame), strict=True):
            caption = plan.view.caption
            if (edits := self.edits_for(plan)) and caption.text not in redrawn:
                result = redraw(result, shown, caption, edits, thorough=self.wording > 0)
                redrawn.add(caption.text)
            for score, heat in plan.findings.heat.items():
                spared = [] if score in objects else [line.box for line in caption.lines]
                result, blurred = blur(result, region(heat, self.width), spared)
                boxes += blurred
        result.info = self.frame.info
        return result, boxes

    def escalate(self, *, words: bool, picture: bool) -> bool:
        """Go one step further on whatever still failed, and say whether there was a step left."""
        more_words = words and any(self.wording + 1 < len(plan.wordings) for plan in self.plans)
        more_blur = picture and self.width + 1 < len(WIDTHS) and any(plan.findings.heat for plan in self.plans)
        self.wording += more_words
        self.width += more_blur
        return more_words or more_blur
