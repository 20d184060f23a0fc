"""The manual lists all that there is."""

import re
from pathlib import Path

import pytest

from memedetox.reference import pages
from moderation.posts.reviews import INVALID_REVIEW

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["reference.md", "asyncapi.yaml"])
def test_the_generated_pages_are_current(name):
    assert page(name) == pages()[name], "run `make reference`"


def test_every_error_code():
    sources = (
        path.read_text(encoding="utf-8")
        for name in ("inference", "moderation", "streams", "memedetox")
        for path in (ROOT / name).rglob("*.py")
    )
    raised = {code for source in sources for code in re.findall(r'(?:BadPost\(|Error\(code=)\s*"(\w+)"', source)}
    assert set(
        re.findall(r"^\| `(\w+)`", page("delivery.md").partition("| Code |")[2].partition("##")[0], re.MULTILINE)
    ) == raised | {INVALID_REVIEW}


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!http)([^)#]*)", path.read_text(encoding="utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []
