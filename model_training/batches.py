"""Batches of like length, which need little padding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
Flags = NDArray[np.bool_]
_BATCHES_SORTED_TOGETHER = 64


def drawn(examples: Indexes, chances: NDArray[np.float64], seed: Sequence[int]) -> Indexes:
    return examples[np.random.default_rng([*seed, 1]).random(len(examples)) < chances]


def first_members(sizes: NDArray[np.integer]) -> Indexes:
    """Of groups that follow one another, and then the end."""
    return np.cumulative_sum(sizes, dtype=np.intp, include_initial=True)


def members(firsts: Indexes, groups: Indexes) -> tuple[Indexes, Indexes]:
    """Those of the groups, and the place of each one's group among them."""
    sizes = firsts[groups + 1] - firsts[groups]
    place = np.repeat(np.arange(len(groups)), sizes)
    return np.arange(len(place)) + (firsts[groups] - sizes.cumsum() + sizes)[place], place


def shuffled_batches(examples: Indexes, lengths: Indexes, size: int, seed: Sequence[int]) -> list[Indexes]:
    random = np.random.default_rng(seed)
    examples = random.permutation(examples)
    pool = size * _BATCHES_SORTED_TOGETHER
    batches = [
        batch
        for first in range(0, len(examples), pool)
        for batch in _batches_by_length(examples[first : first + pool], lengths, size)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def _batches_by_length(examples: Indexes, lengths: Indexes, size: int) -> list[Indexes]:
    ordered = examples[np.argsort(lengths[examples], kind="stable")]
    return [ordered[first : first + size] for first in range(0, len(ordered), size)]
