"""Shares repositories out among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, TypeVar

from ccbert_hook.progress import with_progress

_Result = TypeVar("_Result")


def in_parallel(work: Callable[..., _Result], jobs: Sequence[Sequence[Any]]) -> list[_Result]:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(with_progress(pool.map(work, *zip(*jobs, strict=True)), len(jobs), "Reading"))
