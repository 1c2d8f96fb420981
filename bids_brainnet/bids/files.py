"""Reading and writing tables and sidecars. Every file arrives whole, by rename."""

import csv
import hashlib
import io
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import BadData, CannotWrite
from .names import sidecar_of

MISSING = "n/a"
_FORMULA = re.compile(r"[=@]|[+-](?!$|[\d.]+(e[+-]?\d+)?$)")  # what a spreadsheet would evaluate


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


def as_text(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_text(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def write_table(path: Path, table: pd.DataFrame, sidecar: Mapping[str, Any]) -> None:
    rows = table.to_numpy(object, na_value=MISSING).tolist()
    write_text(path, _text_rows([table.columns.tolist(), *rows]))
    write_json(sidecar_of(path), sidecar)


def read_table(path: Path, text: Iterable[str] = ()) -> pd.DataFrame:
    """A TSV file with `n/a` for missing values. The `text` columns are never read as numbers."""
    try:
        table = pd.read_csv(
            path, sep="\t", na_values=[MISSING, ""], keep_default_na=False, dtype=dict.fromkeys(text, str)
        )
    except (OSError, ValueError) as error:
        raise BadData(f"{path} is not a readable table: {error}") from error
    restored = {name: table[name].map(from_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**restored).rename(columns=from_text)


def format_rows(values: np.ndarray, missing: str = MISSING) -> list[str]:
    """Tab-separated rows of the shortest digits that give back each single-precision value. Arrow is 20 times
    as fast as pandas here, and releases the GIL."""
    cells = pa.array(values.astype(np.float32).ravel(), from_pandas=True).cast(pa.string()).fill_null(missing)
    rows = pa.ListArray.from_arrays(np.arange(len(values) + 1, dtype=np.int32) * values.shape[1], cells)
    return list(pc.binary_join(rows, "\t").to_pylist())


def _text_rows(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    cells = ([f"{cell:.7g}" if isinstance(cell, float) else as_text(cell) for cell in row] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
    return text.getvalue()


def write_series(path: Path, series: np.ndarray, names: Sequence[str]) -> None:
    write_text(path, _text_rows([names]) + "\n".join([*format_rows(series), ""]))


def write_matrix(path: Path, matrix: np.ndarray, names: Sequence[str], sidecar: Mapping[str, Any]) -> None:
    rows = (f"{_text_rows([[name]])[:-1]}\t{row}\n" for name, row in zip(names, format_rows(matrix), strict=True))
    write_text(path, _text_rows([["Node", *names]]) + "".join(rows))
    write_json(sidecar_of(path), sidecar)


def read_matrix(path: Path) -> np.ndarray:
    return np.asarray(read_table(path, ["Node"]).iloc[:, 1:], float)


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
