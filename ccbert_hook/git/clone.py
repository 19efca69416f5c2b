"""What a shallow or partial clone lacks."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ccbert_hook.git.process import Conversation, Git


def shallow_boundary(common_dir: Path) -> frozenset[str]:
    listing = common_dir / "shallow"
    return frozenset(listing.read_text().split() if listing.is_file() else ())


def is_partial(common_dir: Path) -> bool:
    return any(common_dir.glob("objects/pack/*.promisor"))


def present_blobs(git: Git) -> Iterator[str]:
    options = ("--batch-all-objects", "--unordered", "--buffer", "--batch-check=%(objecttype) %(objectname)")
    with closing(Conversation(git, "cat-file", *options)) as listing:
        yield from (row[5:-1].decode() for row in listing.answers if row.startswith(b"blob "))
