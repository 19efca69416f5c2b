"""Writes figures and lists."""

import csv
import json
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any


def write_json(path: Path, content: Any) -> None:
    """NaN, which JSON lacks, is written as null."""
    path.write_text(json.dumps(json.loads(json.dumps(content), parse_constant=lambda _: None), indent=2) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        csv.writer(file).writerows([header, *rows])


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(cell for cell, _ in zip_longest(row, rows[0], fillvalue=''))} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])
