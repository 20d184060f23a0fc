"""Makes a folder appear whole or not at all."""

import contextlib
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from filelock import FileLock

from inference.errors import SetupError


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One builder at a time. The lock dies with its process."""
    with contextlib.ExitStack() as held:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(_beside(folder, "lock")))
            if _beside(folder, "replaced").exists() and not folder.exists():  # Killed between the two renamings.
                _beside(folder, "replaced").rename(folder)
        except OSError as error:
            raise SetupError(f"Cannot write a bundle to {folder.parent}: {error.strerror}") from None
        yield


@contextlib.contextmanager
def staged(folder: Path, replaceable: Collection[str] = ()) -> Iterator[Path]:
    """Give a folder to fill, which takes the place of `folder` if the block ends well. Hold `locked(folder)` around it.

    `folder` may hold no files but those that are named in `replaceable`.
    """
    if folder.exists() and (not folder.is_dir() or any(path.name not in replaceable for path in folder.iterdir())):
        raise SetupError(f"{folder} is not empty: name a new folder")
    stage, replaced = _beside(folder, "partial"), _beside(folder, "replaced")
    for left in (stage, replaced):  # By a build that was killed.
        shutil.rmtree(left, ignore_errors=True)
    stage.mkdir()
    try:
        yield stage
        try:
            if folder.exists() and replaceable:
                folder.rename(replaced)
            stage.rename(folder)
        except OSError as error:
            raise SetupError(f"Cannot replace {folder} ({error.strerror}): name a new folder inside it") from None
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _beside(folder: Path, suffix: str) -> Path:
    return folder.with_name(f".{folder.name}.{suffix}")
