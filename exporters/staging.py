"""Makes a folder appear whole or not at all."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from inference.errors import SetupError


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One builder at a time. The lock dies with its process."""
    with contextlib.ExitStack() as held:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder.with_name(f".{folder.name}.lock")))
        except OSError as error:
            raise SetupError(f"Cannot write a bundle to {folder.parent}: {error.strerror}") from None
        yield


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A folder to fill, renamed to `folder` if the block ends well. Hold `locked(folder)` around it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder} is not empty: name a new folder")
    stage = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(stage, ignore_errors=True)  # Left by a build that was killed.
    stage.mkdir()
    try:
        yield stage
        try:
            stage.rename(folder)
        except OSError as error:
            raise SetupError(f"Cannot replace {folder} ({error.strerror}): name a new folder inside it") from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)
