"""Writing and recognising files. Every file arrives whole, by rename."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import BadData, CannotWrite
from .names import sidecar_of


def write_bytes(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        try:
            draft.replace(path)
        except FileNotFoundError:  # another job finished the same file first, and swept this draft away
            path.stat()
        for name in os.listdir(path.parent):
            if name.startswith(f".{path.name}.") and name.endswith(".tmp"):  # left by a job that was killed
                path.with_name(name).unlink(missing_ok=True)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise CannotWrite(
            f"{path} cannot be written: {error.strerror}. Check the folder's permissions and free space, then rerun."
        ) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Jobs that were given the same work take turns at it, where the file system has locks. A killed one holds none."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):  # the first write names whatever is wrong with the folder
            import fcntl

            folder.mkdir(parents=True, exist_ok=True)
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def write_text(path: Path, text: str) -> None:
    """Leaves a file alone that already has this text."""
    with suppress(OSError):
        if path.read_bytes() == text.encode():
            return
    write_bytes(path, text.encode())


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise BadData(f"{path} is not a readable JSON file: {error}") from error
    if not isinstance(content, dict):
        raise BadData(f"{path} must hold a JSON object.")
    return content


def digest(*parts: Any) -> str:
    """A short hash of JSON-like values, bytes and arrays."""
    result = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tolist() if part.dtype.hasobject else part.tobytes()
        result.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True, default=str).encode())
    return result.hexdigest()[:16]


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes whenever the file does, without reading it."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def remove(*paths: Path) -> None:
    """Each file and its sidecar; the sidecar first, since it may mark the work as finished."""
    for path in paths:
        try:
            sidecar_of(path).unlink(missing_ok=True)
            path.unlink(missing_ok=True)
        except OSError as error:
            raise CannotWrite(
                f"{path} cannot be replaced: {error.strerror}. Check the folder's permissions."
            ) from error
