"""Shares jobs out among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context

from rich.console import Console
from rich.progress import track

from ccbert_hook.model.devices import switch_off_library_threads


def in_parallel[Result](label: str, jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """The results are in the jobs' order. The first error stops those that have not started."""
    if not jobs:
        return []
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=switch_off_library_threads) as pool:
        futures = [pool.submit(job) for job in jobs]
        try:
            for future in track(as_completed(futures), label, total=len(jobs), console=Console(stderr=True)):
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
