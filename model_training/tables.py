"""Lists as people save them: CSV with any usual separator, or JSON lines."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ccbert_hook.errors import CcbertError

Headings = Mapping[str, Sequence[str]]  # each column's accepted headings, the preferred one first
_SEPARATORS = ",;\t|: "
_LINES_ABOVE_HEADER = 20


class Record(NamedTuple):
    place: str  # for messages
    cells: dict[str, str]


def read_table(path: Path, columns: Headings, required: Sequence[str], first_cell: str | None = None) -> list[Record]:
    """A file with no header is taken to hold the required columns, if its rows start with the pattern `first_cell`."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise CcbertError(f"{path} is not UTF-8 text (UTF-16 or a workbook, perhaps); save it as UTF-8 CSV.")
    rows = (
        _json_rows(path, text)
        if text.lstrip().startswith("{")
        else _csv_rows(path, text, columns, required, first_cell)
    )
    records = []
    for number, row in rows:
        cells = {name: row[heading] for name, heading in _headings(row, columns).items() if row[heading].strip()}
        if lacking := [name for name in required if name not in cells]:
            raise CcbertError(f"{path}, line {number}, has no `{lacking[0]}`; fill it in, or delete the row.")
        records.append(Record(f"{path}, line {number}", cells))
    if not records:
        wanted = " and ".join(f"`{name}`" for name in required)
        raise CcbertError(f"{path} has no rows with {wanted}; give CSV with those columns, or one JSON object a line.")
    return records


def _headings(present: Collection[str], columns: Headings) -> dict[str, str]:
    found = {name: [heading for heading in accepted if heading in present] for name, accepted in columns.items()}
    return {name: headings[0] for name, headings in found.items() if headings}


def _plain(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                yield number, {_plain(key): str(value) for key, value in json.loads(line).items() if value is not None}
            except (ValueError, AttributeError):
                raise CcbertError(f"{path}, line {number}, is not a JSON object; put each on one line.") from None


def _csv_rows(
    path: Path, text: str, columns: Headings, required: Sequence[str], first_cell: str | None
) -> Iterator[tuple[int, dict[str, str]]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    lines = io.StringIO(text).readlines()
    first, separator, header = _layout(lines, columns, required, first_cell)
    rows = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True)
    for row in rows:
        number, cells = first + rows.line_num, [cell if "\n" in cell else cell.strip() for cell in row]
        if not any(cells) or cells[0].split()[:1] == ["#"] or list(map(_plain, cells)) == header:
            continue
        if any(cells[len(header) :]):
            raise CcbertError(f"{path}, line {number}, has more cells than columns; check its quotes and the header.")
        yield number, dict(zip(header, cells, strict=False))


def _layout(
    lines: list[str], columns: Headings, required: Sequence[str], first_cell: str | None
) -> tuple[int, str, list[str]]:
    """Where the rows start, their separator and their headings."""
    written = [(number, line) for number, line in enumerate(lines) if line.strip(_SEPARATORS + "\n")]
    readings = [
        (number, separator, list(map(_plain, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))))
        for number, line in written[:_LINES_ABOVE_HEADER]
        for separator in _SEPARATORS
    ]
    for number, separator, cells in readings:
        if set(required) <= _headings(cells, columns).keys():
            return number + 1, separator, cells
    for number, separator, cells in readings:
        if first_cell and len(cells) > 1 and re.fullmatch(first_cell, cells[0]):
            # A damaged row above this one is no title: it ends as the rows below do.
            alike = [(line, row[-1]) for line, its_separator, row in readings if its_separator == separator and row[1:]]
            endings = {ending for line, ending in alike if line >= number}
            return (
                min(line for line, ending in alike if ending in endings),
                separator,
                [columns[name][0] for name in required],
            )
    return len(lines), ",", []
