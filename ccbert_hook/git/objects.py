"""Reads objects through one `git cat-file`."""

from typing import NamedTuple

from ccbert_hook.git.process import Conversation, Git

MAX_FILE_BYTES = 2 * 1024 * 1024


class GitObject(NamedTuple):
    id: str
    size: int
    data: bytes  # only the first MAX_FILE_BYTES


class ObjectReader:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._cat: Conversation | None = None

    def read(self, name: bytes) -> GitObject | None:
        """The object, or None when this clone lacks it."""
        cat = self._cat = self._cat or Conversation(self._git, "cat-file", "--batch")
        cat.ask(name + b"\n")
        header = cat.answers.readline()
        if not header:  # some gits exit, when forbidden to fetch a partial clone's blob
            self.close()
            return None
        if header.endswith(b" missing\n"):
            return None
        object_id, _, size_field = header.split()
        size = int(size_field)
        data = cat.answers.read(min(size, MAX_FILE_BYTES))
        if size > MAX_FILE_BYTES:  # sooner than read the rest, which may be gigabytes
            self.close()
        else:
            cat.answers.read(1)
        return GitObject(object_id.decode(), size, data)

    def close(self) -> None:
        if self._cat:
            self._cat.close()
        self._cat = None
