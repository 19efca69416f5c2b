"""Gathers rows into a shard's columns, which are named `table.column`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.encoding.encoder import Window
from ccbert_hook.encoding.units import EQUAL

_UNIT_TYPES = {"unit.old": np.uint16, "unit.new": np.uint16, "unit.flags": np.uint8}
_WINDOW_TYPES = {"window.length": np.int16, "window.measures": np.float16}


class Columns:
    def __init__(self, own_types: Mapping[str, type]) -> None:
        self._types = {**_WINDOW_TYPES, **own_types}
        self._rows: dict[str, list[Any]] = {name: [] for name in self._types}
        self._units = {name: bytearray() for name in _UNIT_TYPES}

    def count(self, column: str) -> int:
        return len(self._rows[column])

    def add_window(self, window: Window, marks: NDArray[np.uint8] | int = 0, **row: Any) -> None:
        units = window.units
        # An equal unit's old token is its new one. Zeros there compress better.
        parts = (np.where(units.action == EQUAL, 0, units.old), units.new, units.action | marks)
        for (name, kind), part in zip(_UNIT_TYPES.items(), parts, strict=True):
            self._units[name] += part.astype(kind).tobytes()
        self.add_row("window", length=len(units), measures=window.measures, **row)

    def add_row(self, table: str, **row: Any) -> None:
        for column, value in row.items():
            self._rows[f"{table}.{column}"].append(value)

    def arrays(self) -> dict[str, NDArray[Any]]:
        units: dict[str, NDArray[Any]] = {
            name: np.frombuffer(self._units[name], kind) for name, kind in _UNIT_TYPES.items()
        }
        return units | {name: np.asarray(rows, dtype=self._types[name]) for name, rows in self._rows.items()}
