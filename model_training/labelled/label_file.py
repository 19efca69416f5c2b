"""Reads lists of labelled commits and labelled patches."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from ccbert_hook.errors import CcbertError
from model_training.tables import Record, read_table

TRAIN, VALIDATION, TEST = "train", "validation", "test"
# Kamei's measures of size and history. His `fix` is left out: it reads the commit message.
KAMEI_MEASURES = ("ns", "nd", "nf", "entropy", "la", "ld", "lt", "ndev", "age", "nuc", "exp", "rexp", "sexp")
HASH = "[0-9a-f]{4,64}"
COMMIT_HEADINGS = ("commit", "commit_hash", "commit_id", "commit_sha", "sha", "hash", "_id", "id")

_SPLIT = {"split": ("split", "set", "partition")}
_COMMIT_COLUMNS = {
    "commit": COMMIT_HEADINGS,
    "label": ("label", "buggy", "is_buggy", "is_buggy_commit", "contains_bug", "bug", "is_fix"),
    "repo": ("repo", "repository", "project"),
    **_SPLIT,
    **{name: (name,) for name in KAMEI_MEASURES},
}
_PATCH_COLUMNS = {
    "diff": ("diff", "patch"),
    "label": ("label", "correct"),
    **_SPLIT,
    **{name: (name,) for name in ("id", "bug", "tool", "change_key")},
}
_LABELS = {
    **dict.fromkeys(("1", "true", "yes", "buggy", "correct"), True),
    **dict.fromkeys(("0", "false", "no", "clean", "incorrect", "overfitting"), False),
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "valid", "val", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
}
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Row:
    id: str
    label: bool
    split: str = ""
    repo: str = ""
    measures: dict[str, float] = field(default_factory=dict)
    diff: str = ""
    bug: str = ""
    tool: str = ""
    change_key: str = ""


def read_commit_labels(path: Path) -> list[Row]:
    records = read_table(path, _COMMIT_COLUMNS, ("commit", "label"), first_cell=HASH)
    return [
        Row(
            record.cells["commit"].strip().lower(),
            _meaning(record, "label", _LABELS),
            split,
            record.cells.get("repo", ""),
            measures,
        )
        for record, split, measures in zip(records, _splits(records), _measures(records), strict=True)
    ]


def read_patch_labels(path: Path) -> list[Row]:
    records = read_table(path, _PATCH_COLUMNS, ("diff", "label"))
    return [
        Row(
            record.cells.get("id", str(number)),
            _meaning(record, "label", _LABELS),
            split,
            diff=record.cells["diff"],
            bug=record.cells.get("bug", ""),
            tool=record.cells.get("tool", "").lower(),
            change_key=record.cells.get("change_key", ""),
        )
        for number, (record, split) in enumerate(zip(records, _splits(records), strict=True), start=1)
    ]


def _splits(records: list[Record]) -> list[str]:
    if not any("split" in record.cells for record in records):
        return [""] * len(records)
    return [_meaning(record, "split", _SPLITS) for record in records]


def _meaning[Meaning](record: Record, column: str, meanings: dict[str, Meaning]) -> Meaning:
    written = record.cells.get(column, "").strip()
    word = {0.0: "0", 1.0: "1"}.get(_number(written.replace(",", ".")), written.lower())
    if word not in meanings:
        usual = {meaning: name for name, meaning in reversed(meanings.items())}
        raise CcbertError(f"{record.place}: the {column} is '{written[:40]}'; write {' or '.join(usual.values())}.")
    return meanings[word]


def _measures(records: list[Record]) -> list[dict[str, float]]:
    """`1,234` is read as a decimal only in a file whose other numbers show that its commas are decimal."""
    written = [record.cells.get(name, "") for record in records for name in KAMEI_MEASURES]
    has_decimal_commas = any(re.fullmatch(r"-?\d+,\d+", one) and not _THOUSANDS.fullmatch(one) for one in written)
    measures: list[dict[str, float]] = [{} for _ in records]
    for record, of_record in zip(records, measures, strict=True):
        for name in KAMEI_MEASURES:
            text = record.cells.get(name, "na")
            if text.lower() not in ("na", "n/a", "nan", "null"):
                of_record[name] = _number(text.replace(",", ".") if has_decimal_commas else text)
                if not math.isfinite(of_record[name]):
                    raise CcbertError(f"{record.place}: `{name}` is '{text[:40]}'; write it as in 1234.5.")
    return measures


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
