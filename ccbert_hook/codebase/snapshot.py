"""The source as it stands after one change."""

import os
from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise

from ccbert_hook.codebase.edited_file import EditedFile, old_text, patched_text, runs_of
from ccbert_hook.codebase.word_index import WordIndex
from ccbert_hook.git.change import CONTEXT, Change, FileChange, Reason
from ccbert_hook.git.classify import language_of, reason_by_content
from ccbert_hook.git.hunks import normalise
from ccbert_hook.git.process import MAX_FILE_BYTES
from ccbert_hook.git.repository import STAGED, Repository
from ccbert_hook.syntax.alignment import Pairing
from ccbert_hook.syntax.calls import Call, Definition, calls_to, definitions_of
from ccbert_hook.syntax.grammars import family_of
from ccbert_hook.syntax.tree import ParsedSource

# Limits on one change's work. They go by amounts, and not by the clock, so that every machine finds the same.
_MAX_EDITED_LINES, _MAX_EDITED_CHARACTERS = 4000, 3_000_000
_MAX_SEARCHED_CHARACTERS, _MAX_DELETED_FILES = 6_000_000, 20
_MAX_PATCHED_LINE, _LINE_CHARACTERS = 200_000, 150
_FILES_FOR_A_DEFINITION, _ENOUGH_CALLS = 2, 2


class Sources:
    """Reads files, and keeps the latest ones with their trees, as one commit of a scan needs what the last did."""

    def __init__(
        self, repository: Repository | None, index: WordIndex | None = None, characters_kept: int = 1_500_000
    ) -> None:
        self.repository = repository
        self.index = index
        self._room = characters_kept
        self._kept: OrderedDict[tuple[str, str], ParsedSource] = OrderedDict()

    def close(self) -> None:
        if self.index:
            self.index.close()

    def of_text(self, path: str, language: str, text: str) -> ParsedSource:
        if not (source := self._kept.pop((path, text), None)):
            source = ParsedSource(path, language, text)
            self._room -= len(text)
            while self._room < 0 and self._kept:
                _, oldest = self._kept.popitem(last=False)
                oldest.answers.clear()  # they refer to it, and would keep its tree until the next collection
                self._room += len(oldest.text)
        self._kept[path, text] = source
        return source

    def read(self, name: str, path: str) -> ParsedSource | None:
        """`name` is git's."""
        blob = self.repository.objects.read(os.fsencode(name)) if self.repository and "\n" not in name else None
        if not blob or blob.size > MAX_FILE_BYTES or reason_by_content(blob.data):
            return None
        language = language_of(path, blob.data)
        return self.of_text(path, language, normalise(blob.data).decode(errors="replace")) if language else None


class Snapshot:
    def __init__(self, change: Change, sources: Sources, files: list[EditedFile] | None = None) -> None:
        """`files` stand in for the change's own."""
        self._change, self._sources = change, sources
        self.files = list(self._edited_files()) if files is None else files
        self.by_path = {file.new.path: file for file in self.files}
        self._renamed = {one.old_paths[0]: one.path for one in change.entries if one.status == "R"}
        self._room = _MAX_SEARCHED_CHARACTERS
        self._others: dict[str, ParsedSource | None] = {}
        self._definitions: dict[tuple[str, str, str], list[Definition]] = {}

    @cached_property
    def added_words(self) -> Counter[str]:
        return Counter(word[0] for file in self.files for word in file.added_words)

    @cached_property
    def removed_words(self) -> Counter[str]:
        return Counter(word[0] for file in self.files for word in file.removed_words)

    @cached_property
    def newly_bound(self) -> set[str]:
        """The names that added lines define, declare, assign or import."""
        return {word[0] for file in self.files for word in file.added_words if file.new.role(word.start()).binds}

    @cached_property
    def unbound(self) -> set[str]:
        """The same of removed lines."""
        return {word[0] for file in self.files for word in file.removed_words if file.old.role(word.start()).binds}

    def line(self, path: str, number: int) -> str:
        """Of a file that has been read, counted from 1."""
        source = self.by_path[path].new if path in self.by_path else self._others[path]
        return source.lines[number - 1].strip() if source else ""

    def edited_like(self, source: ParsedSource) -> list[ParsedSource]:
        """The edited files in its family of languages, itself first."""
        family = family_of(source.language)
        others = (file.new for file in self.files if file.new is not source)
        return [source, *(other for other in others if family_of(other.language) == family)]

    def untouched_with(self, words: Sequence[str], near: ParsedSource, defined: str = "") -> Iterator[ParsedSource]:
        """The other files of its family that hold all the words, and define that one. The nearest come first."""
        repository, index, change = self._sources.repository, self._sources.index, self._change
        if not (repository and index and change.parents) or self._room <= 0:
            return
        for listed in index.paths(change.parents, near.path, words, defined):
            path = self._renamed.get(listed, listed)
            if path in self.by_path or family_of(language_of(path, b"") or "") != family_of(near.language):
                continue
            if path not in self._others:
                name = f":0:{path}" if change.id == STAGED else f"{change.id}:{path}"
                is_wanted = self._room > 0 and not repository.scope.reason_by_name(path)
                self._others[path] = self._sources.read(name, path) if is_wanted else None
                self._room -= len(found.text) if (found := self._others[path]) else 0
            source = self._others[path]
            if source and all(map(source.find, words)) and (not defined or defined in source.headers):
                yield source

    def definitions(self, call: Call) -> list[Definition]:
        """What it may be calling, the likeliest first."""
        source = call.source
        name = source.class_at(call.offset) if call.name == "this" else call.name
        owner = call.receiver if call.receiver[:1].isupper() else ""
        if (key := (source.path, name, owner)) not in self._definitions:
            found = [one for edited in self.edited_like(source) for one in definitions_of(edited, name)]
            if name and (not found or (owner and all(one.owner != owner for one in found))):
                others = self.untouched_with([owner] if owner else [], source, name)
                found += [
                    one for other in islice(others, _FILES_FOR_A_DEFINITION) for one in definitions_of(other, name)
                ]
            self._definitions[key] = sorted(found, key=lambda one: bool(owner) and one.owner != owner)
        return self._definitions[key]

    def other_calls(self, call: Call, untouched_files: int = 0) -> list[Call]:
        """Of the same name, in the edited files and, if those have few, in some others."""
        found = [one for source in self.edited_like(call.source) for one in calls_to(source, call.name) if one != call]
        if len(found) < _ENOUGH_CALLS and untouched_files:
            others = islice(self.untouched_with([call.name], call.source), untouched_files)
            found += [one for source in others for one in calls_to(source, call.name)]
        return found

    def _edited_files(self) -> Iterator[EditedFile]:
        """The smallest edits first, so that a large one never hides them."""
        change, sources = self._change, self._sources
        entries = {entry.path: entry for entry in change.entries}
        lines, characters = _MAX_EDITED_LINES, _MAX_EDITED_CHARACTERS
        for file in sorted(change.files, key=_edited_lines):
            if (lines := lines - _edited_lines(file)) < 0 or characters < 0:
                return
            entry, text = entries.get(file.path), file.new_text.decode(errors="replace")
            new = sources.of_text(file.path, file.language, text) if entry else self._patched(file)
            if new:
                characters -= len(new.text)
                old = sources.of_text(file.path, file.language, old_text(new.lines, file.hunks))
                yield EditedFile(old, new, list(runs_of(file.hunks)), bool(entry) or not old.text)
        deleted = [one.path for one in change.skipped if one.reason is Reason.DELETED and one.path in entries]
        for path in deleted[:_MAX_DELETED_FILES]:
            if (gone := sources.read(entries[path].old_ids[0], path)) and (lines := lines - len(gone.lines)) >= 0:
                run = Pairing(range(len(gone.lines) - 1), range(0))
                yield EditedFile(gone, ParsedSource(path, gone.language, ""), [run])

    def _patched(self, file: FileChange) -> ParsedSource | None:
        """None if it is too long, or its hunks overlap, as they may in a series of patches."""
        is_in_order = all(one.new_start + one.new_lines <= after.new_start for one, after in pairwise(file.hunks))
        if not is_in_order or file.hunks[-1].new_start > _MAX_PATCHED_LINE:
            return None
        return ParsedSource(file.path, file.language, patched_text(file.hunks))


def _edited_lines(file: FileChange) -> int:
    """A long line counts as several."""
    lines = (line for hunk in file.hunks for line in hunk.lines if line.origin != CONTEXT)
    return sum(1 + len(line.text) // _LINE_CHARACTERS for line in lines)
