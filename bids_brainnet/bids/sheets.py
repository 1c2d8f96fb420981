"""Tables as people save them: TSV, CSV or xlsx, with titles and empty rows."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from ..errors import BadData, InputMissing
from .cells import tidy

MISSING_CELLS = {"", "n/a", "na", "nan", "#n/a", "null", "."}

Lines = Iterator[tuple[int, list[str]]]


def column_key(name: str) -> str:
    """`Age`, ` age ` and `AGE` are one column, as are `Participant ID` and `participant_id`."""
    return re.sub(r"[\s_-]+", "_", tidy(name).casefold())


def read_sheet(path: Path, key_columns: Sequence[str]) -> pd.DataFrame:
    """Text cells, indexed by line, under the first row that holds one of `key_columns`. Missing cells are NaN."""
    if not path.is_file():
        raise InputMissing(f"The table {path} does not exist.")
    try:
        for row, below in _worksheet_rows(path) if path.suffix.casefold() == ".xlsx" else _text_rows(path):
            if set(header := [column_key(cell) for cell in row]) & set(key_columns):
                return _table(path, header, below)
    except (ValueError, KeyError, csv.Error, zipfile.BadZipFile) as error:
        raise BadData(f"{path} cannot be read ({error}). Save it as UTF-8 text (TSV or CSV) or as .xlsx.") from error
    raise BadData(f"{path} has no header row with a column named {key_columns[0]}. Give a column that name.")


def _worksheet_rows(path: Path) -> Iterator[tuple[list[str], Lines]]:
    """Each row of each worksheet, with the lines below it."""
    for sheet in pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False, engine="openpyxl").values():
        lines = enumerate(sheet.fillna("").to_numpy().tolist(), 1)
        yield from ((row, lines) for _, row in lines)


def _text_rows(path: Path) -> Iterator[tuple[list[str], Lines]]:
    """Each line under each delimiter, with the lines below it."""
    lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()

    def below(start: int, delimiter: str) -> Lines:
        # Strict, or a quote that is never closed would swallow the following people.
        reader, line = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True), start + 1
        try:
            for row in reader:
                yield line, row
                line = start + reader.line_num + 1
        except csv.Error as error:
            raise BadData(f"{path}, line {line}: a quotation mark does not enclose a whole cell. Remove it.") from error

    for start, line in enumerate(lines, 1):
        for delimiter in "\t;,":
            yield next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), below(start, delimiter)


def _table(path: Path, header: list[str], lines: Lines) -> pd.DataFrame:
    named = [name for name in header if name]
    if repeated := [name for name, count in Counter(named).items() if count > 1]:
        raise BadData(f"{path} has more than one column named {repeated[0]!r}. Rename one.")
    records = {}
    for line, row in lines:
        cells = [tidy(cell) for cell in row]
        if any(cells[len(header) :]):
            raise BadData(f"{path}, line {line}: more cells than the header has. Is a comma in a value not quoted?")
        if any(cells) and not all(column_key(cell) == name for cell, name in zip(cells, header, strict=False)):
            pairs = zip(header, cells, strict=False)
            records[line] = {name: cell for name, cell in pairs if name and cell.casefold() not in MISSING_CELLS}
    return pd.DataFrame(list(records.values()), index=list(records), columns=named, dtype=object)
