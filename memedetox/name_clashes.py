"""Our packages have common names, which a program's own modules may also have."""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

_INSTALLED_IN = Path(__file__).resolve().parents[1]


@contextlib.contextmanager
def our_packages() -> Iterator[None]:
    """Import our packages inside this block. Raises `ImportError`, with the ways out, if one of them is hidden."""
    for name in ("inference", "exporters"):
        if rival := _rival(name):
            raise ImportError(
                f"memedetox has a package named `{name}`, and {rival} hides it. Rename yours, or move it into a "
                "package of your own, or run the `memedetox` command in a process of its own and read its output."
            )
    if not _rival("moderation"):
        yield
        return
    # The first release had no package of this name, so programs that have one must keep working.
    theirs = _unload("moderation")
    spec = importlib.util.spec_from_file_location("moderation", _INSTALLED_IN / "moderation" / "__init__.py")
    assert spec is not None
    sys.modules["moderation"] = importlib.util.module_from_spec(spec)
    try:
        yield
    finally:
        _unload("moderation")
        sys.modules.update(theirs)


def _rival(name: str) -> Path | None:
    """The file that `import name` gives, unless it is ours."""
    spec = importlib.util.find_spec(name)
    found = Path(spec.origin).resolve() if spec and spec.origin else None
    return None if found == _INSTALLED_IN / name / "__init__.py" else found


def _unload(package: str) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == package}
