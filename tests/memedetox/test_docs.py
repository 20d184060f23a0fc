"""The manual lists all that there is."""

import re
from pathlib import Path

import pytest

from inference.settings import InferenceSettings
from streams.metrics import Metrics
from streams.settings import StreamSettings

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_every_setting():
    table = page("running.md").partition("## Settings")[2].partition("## Probes")[0]
    listed = {name for row in table.splitlines()[4:] if row for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    assert listed == {name.upper() for name in {*InferenceSettings.model_fields, *StreamSettings.model_fields}}


def test_every_metric():
    listed = {re.sub("_(total|info)$", "", name) for name in re.findall(r"`(memedetox_\w+)`", page("running.md"))}
    assert listed == {metric.name for metric in Metrics().registry.collect() if metric.name.startswith("memedetox")}


def test_every_error_code():
    sources = (
        path.read_text(encoding="utf-8")
        for name in ("inference", "streams", "memedetox")
        for path in (ROOT / name).rglob("*.py")
    )
    raised = {code for source in sources for code in re.findall(r'(?:BadPost\(|Error\(code=)\s*"(\w+)"', source)}
    assert set(re.findall(r"^\| `(\w+)`", page("messages.md").partition("| Code |")[2], re.MULTILINE)) == raised


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!http)([^)#]*)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
