"""Takes parts from bundles that were built earlier."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from exporters.fingerprints import fingerprint
from inference.errors import SetupError
from inference.runtime.bundle import Bundle


def remember(folder: Path, cache: Path) -> None:
    """Leave a link in the cache to a bundle outside it, so that later exports find its parts."""
    with contextlib.suppress(OSError):  # A read-only cache costs only time.
        (bundles := cache / "bundles").mkdir(parents=True, exist_ok=True)
        for link in bundles.glob("elsewhere-*"):
            if not link.exists():
                link.unlink()
        if folder.parent != bundles.resolve():
            (bundles / f"elsewhere-{fingerprint(folder)}").symlink_to(folder)


def known_bundles(cache: Path, *others: Path | None) -> Iterator[Bundle]:
    """Yield the named bundles and those that the cache holds or links to, but for any that cannot be read."""
    for folder in (*filter(None, others), *sorted(cache.glob("bundles/[!.]*"))):
        with contextlib.suppress(SetupError):
            yield Bundle.read(folder)


def link_files(bundle: Bundle, names: Iterable[str], folder: Path) -> None:
    """Give `folder` the bundle's files, as hard links where the file system allows. Raises if one is damaged."""
    for path in [bundle.file(name) for name in names]:
        try:
            (folder / path.name).hardlink_to(path.resolve())
        except OSError:
            shutil.copyfile(path, folder / path.name)
