"""Runs git's plumbing, which reads every repository layout and honours the hook's GIT_INDEX_FILE."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, cast

from ccbert_hook.errors import CcbertError

_READ_ONLY_AND_OFFLINE = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # stops the lazy fetch in gits that predate GIT_NO_LAZY_FETCH
    "GIT_FLUSH": "1",
    "LC_ALL": "C",
}
_OLDEST_VERSION = (2, 26)
_NOT_FOUND = 1
MAX_FILE_BYTES = 2 * 1024 * 1024


class GitError(CcbertError):
    def __init__(self, stderr: bytes, status: int) -> None:
        self.status = status
        lines = stderr.decode(errors="replace").strip().splitlines()
        fatal = [line for line in lines if line.startswith("fatal: ")] or lines or ["no reason given"]
        self.reason = fatal[0].removeprefix("fatal: ")
        super().__init__(f"git could not read the repository ({self.reason}); run `git status` to see what it needs.")

    def __reduce__(self) -> tuple[type["GitError"], tuple[bytes, int]]:
        """It may come from a worker process."""
        return GitError, (self.reason.encode(), self.status)


class Git:
    def __init__(self, directory: Path | None = None, env: Mapping[str, str] | None = None) -> None:
        self.directory = directory
        self.env = {**os.environ, **_READ_ONLY_AND_OFFLINE, **(env or {})}

    def start(self, *args: str, stderr: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                ["git", *args], cwd=self.directory, env=self.env, stdin=pipe, stdout=pipe, stderr=stderr
            )
        except FileNotFoundError:
            raise CcbertError("git was not found; install it and put it on your PATH.") from None

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        process = self.start(*args, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate(stdin)
        if process.returncode < 0:  # no caller may take this for an answer
            raise CcbertError(f"git was killed by signal {-process.returncode}; see that it has enough memory.")
        if process.returncode:
            if args != ("version",):
                _ = self.version
            raise GitError(stderr, process.returncode)
        return stdout

    @cached_property
    def version(self) -> str:
        """Refuses one that is too old."""
        version = self.lines("version")[0].removeprefix("git version ")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_VERSION:
            raise CcbertError("git {} is too old; install {}.{} or later.".format(version, *_OLDEST_VERSION))
        return version

    def lines(self, *args: str) -> list[str]:
        return [os.fsdecode(line) for line in self.run(*args).splitlines()]

    def find_commit(self, revision: str) -> str | None:
        try:
            found = self.lines("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")[-1]
        except GitError as error:
            if error.status != _NOT_FOUND:
                raise
            return None
        return None if found.startswith("^") else found


class Conversation:
    """A git process kept open to answer one question after another."""

    def __init__(self, git: Git, *args: str) -> None:
        self._process = git.start(*args)
        self._questions = cast(IO[bytes], self._process.stdin)
        self.answers = cast(IO[bytes], self._process.stdout)

    def ask(self, question: bytes) -> None:
        with suppress(BrokenPipeError):  # the reader finds the answer empty
            self._questions.write(question)
            self._questions.flush()

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._questions.close()
        self.answers.close()
        self._process.wait()


class GitObject(NamedTuple):
    id: str
    size: int
    data: bytes  # only the first MAX_FILE_BYTES


class ObjectReader:
    """Reads objects through one `git cat-file`."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._cat: Conversation | None = None

    def read(self, name: bytes) -> GitObject | None:
        """The object, or None when this clone lacks it."""
        cat = self._cat = self._cat or Conversation(self.git, "cat-file", "--batch")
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
        if len(data) < min(size, MAX_FILE_BYTES):  # git died
            self.close()
            return None
        if size > MAX_FILE_BYTES:  # sooner than read the rest, which may be gigabytes
            self.close()
        else:
            cat.answers.read(1)
        return GitObject(object_id.decode(), size, data)

    def close(self) -> None:
        if self._cat:
            self._cat.close()
        self._cat = None
