"""Scratch clones, so that a benchmark leaves nothing in the one that it is given."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from timing import timed

if TYPE_CHECKING:
    from ccbert_hook.git.repository import Repository
    from ccbert_hook.history.past import Past

HOOK = str(Path(sys.executable).with_name("ccbert-hook"))


@contextmanager
def scratch_clone(source: Path) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        timed(["git", "clone", "--quiet", "--shared", "--no-checkout", source, scratch])
        yield Path(scratch)


@contextmanager
def indexed(source: Path) -> "Iterator[tuple[Repository, Past]]":
    # Imported late: a child's peak memory starts from that of the benchmark that spawns it.
    from ccbert_hook.git.repository import Repository
    from ccbert_hook.history import Need
    from ccbert_hook.history.access import History

    with scratch_clone(source) as clone, closing(Repository(clone)) as repository:
        head = repository.git.lines("rev-parse", "HEAD")
        with closing(History(repository, "", head, Need.CURRENT)) as history:
            yield repository, history.past(head)
