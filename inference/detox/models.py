"""The models that only cleaning needs."""

import logging
from dataclasses import dataclass
from typing import Self

from inference.detectors.clip import Clip
from inference.detox.heat import HeatMaps
from inference.detox.proofreader import GRAPH, Proofreader
from inference.detox.rewriters import Rewriter, choose_rewriter
from inference.runtime.device import Runtime

log = logging.getLogger("inference")


@dataclass(frozen=True)
class CleaningModels:
    rewriter: Rewriter
    proofreader: Proofreader | None
    heat_maps: HeatMaps

    @classmethod
    def load(cls, runtime: Runtime, clip: Clip) -> Self:
        is_current = runtime.bundle.has_graph(GRAPH)
        if not is_current:
            log.warning(
                "The bundle is from an earlier release, so a threat may be published as cleaned, and no rewrite is "
                "proofread. Build it again with `memedetox export`"
            )
        proofreader = Proofreader(runtime) if is_current else None
        return cls(choose_rewriter(runtime), proofreader, HeatMaps(runtime, clip))
