"""The models that only cleaning needs."""

from dataclasses import dataclass
from typing import Self

from inference.detox.heat import HeatMaps
from inference.detox.proofreader import Proofreader
from inference.detox.rewriters import Rewriter, choose_rewriter
from inference.running.runner import Runner


@dataclass(frozen=True)
class CleaningModels:
    rewriter: Rewriter
    proofreader: Proofreader
    heat_maps: HeatMaps

    @classmethod
    def load(cls, runner: Runner) -> Self:
        runtime = runner.models.runtime
        return cls(choose_rewriter(runtime), Proofreader(runner.cores), HeatMaps(runtime, runner.models.clip))
