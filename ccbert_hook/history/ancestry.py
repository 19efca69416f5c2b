"""Sets of commits, as runs of the numbers that the index gave them."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable


class Ancestry:
    """Parents are numbered just before their children, so even a long history is a few runs."""

    def __init__(self, stored: bytes = b"") -> None:
        self._bounds = array("I", stored)  # each run's first number, then one past its last

    def __contains__(self, number: int) -> bool:
        return bisect_right(self._bounds, number) % 2 == 1

    def __bytes__(self) -> bytes:
        return self._bounds.tobytes()

    def with_newest(self, number: int) -> "Ancestry":
        grown = Ancestry(bytes(self))
        grown._append(number, number + 1)
        return grown

    @staticmethod
    def union(parts: Iterable["Ancestry"]) -> "Ancestry":
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        joined = Ancestry()
        for run in sorted(run for part in parts for run in zip(part._bounds[::2], part._bounds[1::2], strict=True)):
            joined._append(*run)
        return joined

    def _append(self, first: int, end: int) -> None:
        if self._bounds and first <= self._bounds[-1]:
            self._bounds[-1] = max(self._bounds[-1], end)
        else:
            self._bounds.extend((first, end))
