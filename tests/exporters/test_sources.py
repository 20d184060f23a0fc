import shutil
from pathlib import Path

import pytest

from exporters import sources


@pytest.mark.parametrize(("edited", "outdates"), [("graphs/fp16.py", True), ("parts.py", True), ("progress.py", False)])
def test_a_change_to_the_code_that_makes_graphs_outdates_a_cached_bundle(tmp_path, edited, outdates):
    package = Path(sources.__file__).parent
    copy = shutil.copytree(package, tmp_path / "exporters", ignore=shutil.ignore_patterns("weights"))
    with (copy / edited).open("a") as file:
        file.write("CHANGED = True\n")
    assert (sources.recipe_of(copy) != sources.recipe_of(package)) == outdates
