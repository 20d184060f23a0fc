import subprocess
import sys

import pytest

from exporters.staging import locked, staged
from inference.errors import SetupError

BUILDER = """
import sys, time
from pathlib import Path
from exporters.staging import locked, staged
folder = Path(sys.argv[1])
with locked(folder):
    if not folder.exists():
        with staged(folder) as stage:
            (stage / f"first-{sys.argv[2]}").touch()
            print("half way", flush=True)
            time.sleep(float(sys.argv[3]))
            (stage / f"second-{sys.argv[2]}").touch()
"""


def builder(folder, name, seconds):
    return subprocess.Popen([sys.executable, "-c", BUILDER, folder, name, str(seconds)], stdout=subprocess.PIPE)


def test_a_killed_build_leaves_no_folder_and_the_next_starts_afresh(tmp_path):
    with builder(tmp_path / "bundle", "killed", 60) as killed:
        killed.stdout.readline()
        killed.kill()
    assert not (tmp_path / "bundle").exists()
    with builder(tmp_path / "bundle", "next", 0) as second:
        assert second.wait() == 0
    assert {path.name for path in (tmp_path / "bundle").iterdir()} == {"first-next", "second-next"}


def test_of_two_builds_at_once_one_waits_for_the_other(tmp_path):
    with builder(tmp_path / "bundle", "a", 2) as first:
        first.stdout.readline()
        with builder(tmp_path / "bundle", "b", 0) as second:
            assert (second.wait(), first.wait()) == (0, 0)
    assert {path.name for path in (tmp_path / "bundle").iterdir()} == {"first-a", "second-a"}


def test_a_users_files_are_never_replaced(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    with pytest.raises(SetupError, match="not empty"), locked(tmp_path / "mine"), staged(tmp_path / "mine"):
        pass
    assert (tmp_path / "mine" / "notes.txt").read_text() == "keep"
