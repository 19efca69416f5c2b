"""From listed files to a `Change`: the one path that staged changes, commits and training data all take."""

import re
from collections.abc import Iterable, Iterator, Mapping
from operator import sub
from typing import NamedTuple

from ccbert_hook.git import classify, hunks
from ccbert_hook.git.change import Change, FileChange, Hunk, Reason, Skipped
from ccbert_hook.git.classify import EXECUTABLE, SOURCE, Scope
from ccbert_hook.git.listing import Entry
from ccbert_hook.git.operations import merged_by_git
from ccbert_hook.git.process import MAX_FILE_BYTES, ObjectReader

MAX_HUNKS = 1000
MAX_CHANGED_LINES = 20_000
MAX_CHANGED_CHARACTERS = 1_000_000
MAX_CHANGED_WORDS = 300_000  # a table of numbers costs the model four times as much per character
MAX_LINE_CHARACTERS = 10_000
_WORD_OR_SIGN = re.compile(r"\w+|\S")
_MAX_FILES_COMPARED, _MAX_BYTES_COMPARED = 2 * MAX_HUNKS, 24 * 1024 * 1024


class Versions(NamedTuple):
    """A source file's normalised content in each parent, and after the change."""

    language: str
    old: list[bytes]
    new: bytes


def reason_by_entry(entry: Entry, scope: Scope = SOURCE) -> Reason | None:
    """Why a file is ruled out before any blob is read."""
    if entry.status == "U":
        return Reason.CONFLICTED
    mode = entry.new_mode if entry.new_id else entry.old_modes[0]
    if reason := classify.reason_by_mode(mode) or scope.reason_by_name(entry.path):
        return reason
    if not entry.new_id:
        return Reason.DELETED
    if entry.new_id in entry.old_ids:
        return Reason.RENAMED if entry.status == "R" else Reason.UNCHANGED
    return None


def read_versions(entry: Entry, objects: ObjectReader, scope: Scope = SOURCE) -> Versions | Reason:
    """Only source counts as unread, however large or absent a file of data is."""
    blob = objects.read(entry.new_id.encode())
    new = hunks.normalise(blob.data) if blob else b""
    if reason := scope.reason_by_content(new):
        return reason
    if not (language := scope.language_of(entry.path, new)):
        return Reason.MISSING if not blob and entry.new_mode == EXECUTABLE else Reason.NOT_SOURCE
    if not blob or blob.size > MAX_FILE_BYTES:
        return Reason.TOO_LARGE if blob else Reason.MISSING
    sides = zip(entry.old_modes, entry.old_ids, strict=True)
    old = []
    for blob_id in (*("" if classify.reason_by_mode(mode) else one for mode, one in sides), *entry.picked):
        if isinstance(content := _read(blob_id, objects) if blob_id else b"", Reason):
            return content
        old.append(content)
    return Versions(language, [old[0], merged_by_git(objects.git, *old)] if entry.picked else old, new)


def read_files(
    entries: Iterable[Entry], marked: Mapping[str, Reason], objects: ObjectReader, scope: Scope
) -> Iterator[FileChange | Skipped]:
    """Gives up on source once it has compared more than any change within the limits needs."""
    files_left, bytes_left = _MAX_FILES_COMPARED, _MAX_BYTES_COMPARED
    for entry in entries:
        is_spent = files_left <= 0 or bytes_left <= 0
        reason = reason_by_entry(entry, scope) or marked.get(entry.path)
        if not reason and is_spent and scope.language_of(entry.path, b""):
            reason = Reason.TOO_LARGE
        versions = reason or read_versions(entry, objects, scope)
        if isinstance(versions, Reason) or is_spent:
            yield Skipped(entry.path, versions if isinstance(versions, Reason) else Reason.TOO_LARGE)
        else:
            files_left, bytes_left = files_left - 1, bytes_left - len(versions.new)
            yield _compared(entry.path, versions)


def _compared(path: str, versions: Versions) -> FileChange | Skipped:
    if len(versions.old) > 1:
        unedited = hunks.merge_base_text(versions.old, versions.new)
        return compared_with_merged(path, versions, unedited)
    return source_file(path, versions.language, hunks.diff(versions.old[0], versions.new), versions.new)


def compared_with_merged(path: str, versions: Versions, merged: bytes) -> FileChange | Skipped:
    """The old side is a text that no commit has, so its lines are traced to the first parent's."""
    file = source_file(path, versions.language, hunks.diff(merged, versions.new), versions.new, Reason.MERGED)
    if isinstance(file, Skipped):
        return file
    to_parent = hunks.diff(merged, versions.old[0])
    return file._replace(parent_positions=hunks.new_positions(to_parent, merged.count(b"\n")))


def source_file(
    path: str, language: str, found: list[Hunk], new_text: bytes = b"", if_empty: Reason = Reason.UNCHANGED
) -> FileChange | Skipped:
    if not found:
        return Skipped(path, if_empty)
    if any(len(line.text) > MAX_LINE_CHARACTERS for hunk in found for line in hunk.lines):
        return Skipped(path, Reason.TOO_LARGE)
    return FileChange(path, language, found, new_text=new_text)


def assemble(change_id: str, subject: str, files: Iterable[FileChange | Skipped]) -> Change:
    """Takes files in order, leaving out each one that would carry the change past its limits."""
    change = Change(change_id, subject)
    room = [MAX_HUNKS, MAX_CHANGED_LINES, MAX_CHANGED_CHARACTERS, MAX_CHANGED_WORDS]
    for file in files:
        if isinstance(file, Skipped):
            change.skipped.append(file)
        elif min(left := list(map(sub, room, _sizes(file)))) < 0:
            change.skipped.append(Skipped(file.path, Reason.TOO_LARGE))
        else:
            change.files.append(file)
            room = left
    return change


def _sizes(file: FileChange) -> tuple[int, ...]:
    texts = [line.text for hunk in file.hunks for line in hunk.lines]
    words = len(_WORD_OR_SIGN.findall("\n".join(texts)))
    return len(file.hunks), sum(hunk.changed_lines for hunk in file.hunks), sum(map(len, texts)), words


def _read(blob_id: str, objects: ObjectReader) -> bytes | Reason:
    blob = objects.read(blob_id.encode())
    if blob is None:
        return Reason.MISSING
    if blob.size > MAX_FILE_BYTES:
        return classify.reason_by_content(blob.data) or Reason.TOO_LARGE
    return hunks.normalise(blob.data)
