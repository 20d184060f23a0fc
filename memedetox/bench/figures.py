"""What a benchmark finds, as JSON, a table and a plot."""

from collections.abc import Sequence
from pathlib import Path

import leather
import numpy as np
from pydantic import BaseModel
from rich.table import Table


class Run(BaseModel):
    posts: int
    per_second: float
    p50_seconds: float
    p99_seconds: float
    offered_per_second: float | None = None

    @classmethod
    def of(cls, latencies: Sequence[float], seconds: float, offered: float | None = None) -> "Run":
        p50, p99 = np.percentile(latencies, [50, 99])
        count = len(latencies)
        return cls(
            posts=count, per_second=count / seconds, p50_seconds=p50, p99_seconds=p99, offered_per_second=offered
        )


class Figures(BaseModel):
    processor: str
    cores: int
    device: str
    precision: str
    runs: dict[str, Run] = {}
    sweep: list[Run] = []
    stage_ms_a_meme: dict[str, float] = {}
    baseline_per_second: dict[str, float] = {}
    others: dict[str, float] = {}

    def ratios(self) -> dict[str, float]:
        bare = self.runs["memes"].per_second
        ratios = {"repost against first sight": self.runs["reposts"].per_second / bare}
        if self.baseline_per_second:
            ratios["against the baseline"] = bare / max(self.baseline_per_second.values())
        for kind, name in (("memes", "Kafka against bare"), ("texts", "Kafka against bare, for texts")):
            if through_kafka := self.runs.get(f"{kind} through Kafka"):
                ratios[name] = through_kafka.per_second / self.runs[kind].per_second
        return ratios

    def table(self) -> Table:
        title = f"{self.cores} cores of {self.processor}; {self.device}, {self.precision}"
        table = Table("", "Posts", "A second", "p50 s", "p99 s", title=title)
        swept = {f"offered {run.offered_per_second:.2f} a second": run for run in self.sweep}
        for name, run in (self.runs | swept).items():
            table.add_row(
                name, str(run.posts), f"{run.per_second:.2f}", f"{run.p50_seconds:.3f}", f"{run.p99_seconds:.3f}"
            )
        for name, rate in self.baseline_per_second.items():
            table.add_row(f"baseline, {name}", "", f"{rate:.2f}")
        stages = {f"{stage}, ms a meme": ms for stage, ms in self.stage_ms_a_meme.items()}
        for section in (stages, self.others, self.ratios()):
            table.add_section()
            for name, value in section.items():
                table.add_row(name, f"{value:,.2f}")
        return table

    def plot(self, path: Path) -> None:
        chart = leather.Chart("Post to verdict: seconds against memes offered a second")
        for name in ("p50", "p99"):
            chart.add_line([(run.offered_per_second, getattr(run, f"{name}_seconds")) for run in self.sweep], name=name)
        chart.add_y_scale(0, 1.1 * max(run.p99_seconds for run in self.sweep))
        chart.to_svg(str(path))
