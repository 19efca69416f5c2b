"""The ranker of slips: boosted trees over a candidate's features and the summed weights of its terms."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

FORMAT = 1
TERM_BUCKETS = 1 << 17
ABSENT = -1e6  # below any value that a feature takes
_ARRAYS = ("roots", "gates", "feature", "split", "children", "value", "term_weights")


@dataclass(frozen=True)
class Ranker:
    features: list[str]  # the terms' sum comes after these
    threshold: float  # the least score of a finding
    roots: NDArray[np.int32]
    gates: NDArray[np.int16]  # a tree counts only for rows that have 1 as this feature: their kind
    feature: NDArray[np.int16]  # these four are by node; a leaf is its own child
    split: NDArray[np.float32]
    children: NDArray[np.int32]
    value: NDArray[np.float32]
    term_weights: NDArray[np.float16]

    def scores(self, features: Sequence[Mapping[str, float]], terms: Sequence[Sequence[str]]) -> NDArray[np.float64]:
        """Log-odds that each is a slip, at the odds of training."""
        sums = [self.term_weights[term_buckets(its)].sum(dtype=np.float64) for its in terms]
        return self.of_rows(np.column_stack([as_rows(features, self.features), np.array(sums, dtype=np.float32)]))

    def of_rows(self, rows: NDArray[np.float32]) -> NDArray[np.float64]:
        scores = np.full(len(rows), -np.inf)  # of a kind that it never learnt
        for gate in set(self.gates.tolist()):
            if (is_its := rows[:, gate] == 1).any():
                scores[is_its] = self._summed(self.roots[self.gates == gate], rows[is_its])
        return scores

    def _summed(self, roots: NDArray[np.int32], rows: NDArray[np.float32]) -> NDArray[np.float64]:
        nodes, each = np.tile(roots, (len(rows), 1)), np.arange(len(rows))[:, None]
        for _ in self.value:  # no path is longer, even in a damaged file
            goes_right = rows[each, self.feature[nodes]] > self.split[nodes]
            if np.array_equal(nodes, nodes := self.children[nodes, goes_right.view(np.int8)]):
                break
        return np.asarray(self.value[nodes].sum(axis=1, dtype=np.float64))

    def settings(self) -> dict[str, Any]:
        return {"format": FORMAT, "threshold": self.threshold}

    def arrays(self) -> dict[str, NDArray[Any]]:
        names = np.frombuffer(json.dumps(self.features).encode(), dtype=np.uint8)
        return {"features": names, **{name: np.ascontiguousarray(getattr(self, name)) for name in _ARRAYS}}

    @classmethod
    def of(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> "Ranker":
        names = json.loads(arrays["features"].tobytes())
        return cls(names, float(settings["threshold"]), *(arrays[name] for name in _ARRAYS))


def as_rows(features: Sequence[Mapping[str, float]], names: Sequence[str]) -> NDArray[np.float32]:
    """A feature that is not named is passed over, so a ranker outlasts new ones."""
    columns = {name: at for at, name in enumerate(names)}
    rows = np.full((len(features), len(names) + 1), ABSENT, dtype=np.float32)
    for row, its in zip(rows, features, strict=True):
        row[[columns.get(name, -1) for name in its]] = list(its.values())
    return rows[:, :-1]


def term_buckets(terms: Sequence[str]) -> list[int]:
    return sorted({zlib.crc32(term.encode(errors="replace")) % TERM_BUCKETS for term in terms})
