"""Names the code that prepares a text for the models, which changes scores as surely as new weights do."""

import hashlib
from importlib.metadata import version
from pathlib import Path

_INFERENCE = Path(__file__).parents[1]
_LIBRARIES = "anyascii", "confusable-homoglyphs", "emoji", "py3langid", "python-bidi", "python-stdnum", "wordfreq"


def normalisation_version() -> str:
    """A hash of that code and of its libraries' versions, so that no change can be left out by hand."""
    files = sorted([*_INFERENCE.glob("text/*.py"), *_INFERENCE.glob("languages/*.py")])
    parts = [*(file.read_text(encoding="utf-8") for file in files), *map(version, _LIBRARIES)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]
