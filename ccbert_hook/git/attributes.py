"""The files that git attributes mark as binary, generated, vendored or documentation."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from ccbert_hook.git.change import Reason
from ccbert_hook.git.process import Git, ObjectReader

_ON = (b"set", b"true")
_MARKS = {
    b"diff": ((b"unset",), Reason.BINARY),
    b"linguist-generated": (_ON, Reason.GENERATED),
    b"linguist-vendored": (_ON, Reason.VENDORED),
    b"linguist-documentation": (_ON, Reason.PROSE),
}
# Filling a scratch index must not run the user's hooks or leave files in their git directory.
_SCRATCH_SETTINGS = (
    *("-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.sparseCheckout=false"),
    *("-c", f"core.hooksPath={os.devnull}"),
)


def marked_in_index(git: Git, paths: Sequence[str], settings: Sequence[str] = ()) -> dict[str, Reason]:
    if not paths:
        return {}
    names = [name.decode() for name in _MARKS]
    stdin = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = git.run(*settings, "check-attr", "--cached", "-z", "--stdin", *names, stdin=stdin).split(b"\0")
    return {
        os.fsdecode(path): _MARKS[name][1]
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False)
        if value in _MARKS[name][0]
    }


class CommittedAttributes:
    """Attributes as they stood in a commit, so that later edits to them cannot change its score.

    `check-attr --source` needs git 2.40, so the commit's attribute files go into a scratch index instead.
    """

    def __init__(self, git: Git, objects: ObjectReader) -> None:
        self._git = git
        self._objects = objects
        self._known: dict[tuple[str, tuple[str, ...]], Reason | None] = {}

    def marked(self, commit_id: str, paths: Sequence[str]) -> dict[str, Reason]:
        candidates = {path: _attribute_files_above(path) for path in paths}
        blobs = self._blob_ids(commit_id, {name for names in candidates.values() for name in names})
        keys = {path: (path, tuple(blobs.get(name, "") for name in names)) for path, names in candidates.items()}
        if unknown := [path for path in paths if keys[path] not in self._known]:
            marked = self._ask_git(blobs, unknown)
            self._known.update({keys[path]: marked.get(path) for path in unknown})
        return {path: reason for path in paths if (reason := self._known[keys[path]])}

    def _blob_ids(self, commit_id: str, names: Iterable[str]) -> dict[str, str]:
        askable = (name for name in names if "\n" not in name)
        return {name: blob.id for name in askable if (blob := self._objects.read(os.fsencode(f"{commit_id}:{name}")))}

    def _ask_git(self, blobs: dict[str, str], paths: Sequence[str]) -> dict[str, Reason]:
        from tempfile import TemporaryDirectory

        with TemporaryDirectory() as scratch:
            git = Git(self._git.directory, {**self._git.env, "GIT_INDEX_FILE": str(Path(scratch, "index"))})
            if blobs:
                listing = os.fsencode("".join(f"100644 {blob}\t{name}\0" for name, blob in blobs.items()))
                git.run(*_SCRATCH_SETTINGS, "update-index", "-z", "--index-info", stdin=listing)
            return marked_in_index(git, paths, _SCRATCH_SETTINGS)


def _attribute_files_above(path: str) -> list[str]:
    return [str(folder / ".gitattributes") for folder in PurePosixPath(path).parents]
