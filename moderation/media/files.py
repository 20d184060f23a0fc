"""`file://`: a mounted volume."""

import errno
import os
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path
from urllib.request import url2pathname

from pydantic import AnyUrl

from inference.errors import DependencyDown
from moderation.media.protocols import TooLarge, forbidden, not_found


def _path(url: AnyUrl) -> Path:
    return Path(url2pathname(url.path or ""))


class Files:
    def __init__(self, places: Sequence[AnyUrl]) -> None:
        self._folders = [_path(place) for place in places if place.scheme == "file"]

    def read(self, url: AnyUrl, most: int) -> bytes:
        try:
            path = _path(url).resolve()
            if not any(path.is_relative_to(folder.resolve()) for folder in self._folders):
                raise forbidden("the file is a link out of the listed folders")
            if not path.is_file():  # Opening a pipe would never return.
                raise not_found()
            with path.open("rb") as file:
                data = file.read(most + 1) if path.stat().st_size <= most else None
        except PermissionError:
            raise forbidden("the worker may not read the file") from None
        except (ValueError, RuntimeError):  # A NUL in the name, or a loop of links.
            raise not_found() from None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                raise not_found() from None
            raise DependencyDown(f"the volume failed: {error.strerror}") from None
        if data is None or len(data) > most:
            raise TooLarge
        return data

    def write(self, url: AnyUrl, data: bytes, media_type: str) -> None:
        partial = _path(url).with_name(f".{uuid.uuid4().hex}")
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(_path(url))
        except OSError as error:
            raise DependencyDown(f"the volume failed: {error.strerror}") from None

    def delete_under(self, url: AnyUrl) -> None:
        try:
            shutil.rmtree(_path(url))
        except FileNotFoundError:
            pass
        except OSError as error:
            raise DependencyDown(f"the volume failed: {error.strerror}") from None
