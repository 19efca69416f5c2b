"""Adds commits to the index. Each batch is a transaction, so a killed run loses one batch at most."""

import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from ccbert_hook.git.process import Conversation, Git
from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need
from ccbert_hook.history.past import Index
from ccbert_hook.history.reading import Reader, Reading
from ccbert_hook.history.recording import Recorder
from ccbert_hook.progress import with_progress

_COMMITS_PER_BATCH = 128
_COMMITS_WORTH_A_PROCESS = 500
_COMMITS_WORTH_LISTING_BLOBS = 50
_PROMISES = "objects/pack/*.promisor"  # which only a partial clone has
_MAX_PROCESSES = 2  # with its gits, each takes up to 300 MB in a large repository

_workers_reader: Reader


def index_commits(
    index: Index, repository: Repository, commit_ids: Sequence[str], fix_pattern: str, need: Need = Need.UNATTENDED
) -> None:
    """Parents must come first. If a command waits for it, it uses more cores and shows its progress."""
    is_quick, is_awaited = need is Need.IF_READY, need not in (Need.UNATTENDED, Need.IF_READY)
    lacks_blobs = len(commit_ids) >= _COMMITS_WORTH_LISTING_BLOBS and any(repository.common_dir.glob(_PROMISES))
    present = frozenset(_present_blobs(repository.git)) if lacks_blobs else None
    new_reader = partial(Reader, repository.git, fix_pattern, present, is_quick)
    batches = [commit_ids[at : at + _COMMITS_PER_BATCH] for at in range(0, len(commit_ids), _COMMITS_PER_BATCH)]
    processes = min(os.cpu_count() or 1, _MAX_PROCESSES, len(commit_ids) // _COMMITS_WORTH_A_PROCESS)
    with closing((reader := new_reader()).objects):
        recorder = Recorder(index, reader, repository.cut_off)
        if is_awaited and processes > 1:
            read = _read_in_parallel(new_reader, batches, processes)
        else:
            read = (list(reader.read(batch)) for batch in batches)
        for readings in with_progress(read, len(batches), "Indexing") if is_awaited else read:
            with index.database:
                for reading in readings:
                    recorder.add(reading)


def _present_blobs(git: Git) -> Iterator[str]:
    options = ("--batch-all-objects", "--unordered", "--buffer", "--batch-check=%(objecttype) %(objectname)")
    with closing(Conversation(git, "cat-file", *options)) as listing:
        yield from (row[5:-1].decode() for row in listing.answers if row.startswith(b"blob "))


def _read_in_parallel(
    new_reader: partial[Reader], batches: list[Sequence[str]], processes: int
) -> Iterator[list[Reading]]:
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    os.environ["PYTHONSAFEPATH"] = "1"  # or the workers would import the repository's own modules as they start
    with ProcessPoolExecutor(processes, get_context("spawn"), _start_worker, (new_reader,)) as pool:
        ahead: deque[Future[list[Reading]]] = deque()  # bounded, so that memory stays flat
        for batch in batches:
            ahead.append(pool.submit(_read_batch, batch))
            if len(ahead) > 2 * processes:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _start_worker(new_reader: partial[Reader]) -> None:
    import gc
    from threading import Thread

    global _workers_reader
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    Thread(target=_exit_with_parent, daemon=True).start()
    _workers_reader = new_reader()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _read_batch(commit_ids: Sequence[str]) -> list[Reading]:
    return list(_workers_reader.read(commit_ids))
