"""A program's own modules may have the names of our packages."""

import subprocess
import sys

import pytest


def run(folder, package, script):
    (folder / package).mkdir()
    (folder / package / "__init__.py").write_text("OWNER = 'the program'")
    (folder / "main.py").write_text(script)
    return subprocess.run([sys.executable, folder / "main.py"], capture_output=True, text=True, check=False)


def test_a_clash_that_hides_our_package_is_named_with_the_ways_out(tmp_path):
    error = run(tmp_path, "inference", "import memedetox").stderr.splitlines()[-1]
    assert error.startswith("ImportError") and str(tmp_path / "inference") in error and "Rename yours" in error


@pytest.mark.parametrize("package", ["streams", "moderation"])
def test_a_program_keeps_its_own_package_where_it_can(tmp_path, package):
    script = f"import {package}, memedetox, {package} as again; print(again.OWNER, memedetox.Moderator.__name__)"
    assert run(tmp_path, package, script).stdout == "the program Moderator\n"
