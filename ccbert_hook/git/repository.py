"""The staged change, commits and ranges of the repository that the user is in."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.attributes import CommittedAttributes, marked_in_index
from ccbert_hook.git.change import Change, Reason, Skipped
from ccbert_hook.git.classify import ALL_TEXT, SOURCE, Scope
from ccbert_hook.git.files import assemble, read_files, reason_by_entry
from ccbert_hook.git.listing import Entry, list_between, list_commits, list_staged
from ccbert_hook.git.merges import given_up
from ccbert_hook.git.operations import find_work_tree, is_amending, merge_heads, picked_range
from ccbert_hook.git.process import Git, GitError, ObjectReader
from ccbert_hook.storage import share_like

STAGED = "staged"
_REPLACEMENTS = ("--glob=refs/replace/*", "--symbolic", "--glob=refs/replace/*")  # their objects, then their names
_LOCATIONS = ("--is-bare-repository", "--absolute-git-dir", "--git-common-dir", "--show-cdup")


class Repository:
    def __init__(self, directory: Path | None = None, scope: Scope = SOURCE) -> None:
        if directory and not directory.is_dir():
            raise CcbertError(f"{directory} is not a folder; give the path of a clone.")
        located = {
            name: str(Path(os.environ[name]).absolute()) for name in ("GIT_DIR", "GIT_WORK_TREE") if name in os.environ
        }
        if located and (top := find_work_tree()):
            located["GIT_WORK_TREE"] = str(top)
        try:
            answers = Git(directory, located).lines("rev-parse", *_REPLACEMENTS, *_LOCATIONS)
        except GitError as error:
            if "not a git repository" not in error.reason:
                raise
            if directory:
                raise CcbertError(f"{directory} is not a git repository; give the path of a clone.") from None
            raise CcbertError("this is not a git repository; run the command inside one.") from None
        first = next(at for at, answer in enumerate(answers) if answer in ("true", "false"))
        self._replacements, (is_bare, git_dir, common_dir, to_top) = answers[:first], (*answers[first:], "")[:4]
        self.common_dir = Path(directory or "", common_dir).resolve()
        self._git_dir = Path(git_dir)
        # git runs at the top level, where the paths that it lists and those that it takes agree.
        self.git = Git(Path(directory or "", to_top), located)
        self.state_folder = self.common_dir / "ccbert"
        self.top = None if is_bare == "true" else Path(directory or "", to_top)
        self.scope = scope
        self.objects = ObjectReader(self.git)
        self._attributes = CommittedAttributes(self.git, self.objects)

    def close(self) -> None:
        self.objects.close()
        self.share_state()

    def share_state(self) -> None:
        """Whoever may write git's objects may use our files, as `core.sharedRepository` intends."""
        share_like(self.state_folder, self.common_dir / "objects")

    @property
    def grafts(self) -> list[str]:
        """Whatever makes git show a history other than the stored one."""
        listing = self.common_dir / "info/grafts"
        grafts = [listing.read_text(errors="replace")] if listing.is_file() else []
        if not self._replacements or "GIT_NO_REPLACE_OBJECTS" in os.environ:
            return grafts
        return grafts + self._replacements + self.git.lines("config", "--default=", "--get", "core.useReplaceRefs")

    @cached_property
    def cut_off(self) -> frozenset[str]:
        """The oldest commits of a shallow clone, which look as if they added every file. Empty in any other."""
        listing = self.common_dir / "shallow"
        with closing(ObjectReader(self.git)) as objects:
            stored = map(objects.read, listing.read_bytes().split() if listing.is_file() else ())
            return frozenset(one.id for one in stored if one and b"\nparent " in one.data.partition(b"\n\n")[0])

    def staged(self) -> Change:
        return self.read(self.staged_entries())

    def staged_entries(self) -> Change:
        """The staged change, with no file read yet."""
        if self.top is None:
            raise CcbertError("a bare repository has nothing staged; use `ccbert-hook scan` on its commits.")
        head = self.git.find_commit("HEAD")
        entries = list_staged(self.git, head or self.empty_tree())
        other_parents, listed = merge_heads(self._git_dir), entries
        has_source = any(not reason_by_entry(entry, self.scope) for entry in entries)
        for other_parent in other_parents:
            against_other = {entry.path: entry for entry in list_staged(self.git, other_parent)}
            entries = [entry.with_parent(against_other[entry.path]) for entry in entries if entry.path in against_other]
        if has_source and not other_parents and (picked := picked_range(self.git, self._git_dir, self.objects)):
            entries = list(self._beside_picked(entries, *picked))
        own = {entry.path for entry in entries}
        merged = [Skipped(entry.path, Reason.MERGED) for entry in listed if entry.path not in own]
        self.objects.close()  # another process may do the reading
        parents, amends = [head, *other_parents] if head else [], head if has_source and is_amending() else None
        return Change(STAGED, skipped=merged, parents=parents, entries=entries, amends=amends)

    def names_source(self, listed: Change) -> bool:
        """Whether reading it is likely to give something to score."""
        scope = self.scope
        return any(not reason_by_entry(one, scope) and scope.language_of(one.path, b"") for one in listed.entries)

    def commits(self, commit_ids: Sequence[str]) -> Iterator[Change]:
        for commit in list_commits(self.git, commit_ids):
            if commit.id in self.cut_off:
                skipped = [Skipped(entry.path, Reason.SHALLOW) for entry in commit.entries]
                yield Change(commit.id, commit.subject, skipped=skipped)
            else:
                yield self.read(Change(commit.id, commit.subject, parents=commit.parents, entries=commit.entries))

    def between(self, base: str | None, tip: str, subject: str) -> Change:
        entries = list_between(self.git, base or self.empty_tree(), tip)
        return self.read(Change(tip, subject, parents=[base] if base else [], entries=entries))

    def _beside_picked(self, entries: list[Entry], base: str | None, tip: str) -> Iterator[Entry]:
        """The files that may have edits of the user's own. Being as in the tip is no sign: that lacks later fixes."""
        picked = {entry.path: entry for entry in list_between(self.git, base or self.empty_tree(), tip)}
        their_names = {entry.path: entry.old_paths[0] for entry in list_staged(self.git, tip)}
        for entry in entries:
            if not (theirs := picked.get(their_names.get(entry.path, entry.path))):
                yield entry
            elif (theirs.old_ids, theirs.new_id) != (entry.old_ids, entry.new_id):
                yield entry._replace(picked=(*theirs.old_ids, theirs.new_id))

    def read(self, listed: Change) -> Change:
        """Adds the files to a change that has only its entries."""
        scope = self.scope
        paths = [] if scope is ALL_TEXT else [one.path for one in listed.entries if not reason_by_entry(one, scope)]
        marked = marked_in_index(self.git, paths) if listed.id == STAGED else self._attributes.marked(listed.id, paths)
        read = assemble(listed.id, listed.subject, read_files(listed.entries, marked, self.objects, self.scope))
        lost = given_up(listed, listed.id == STAGED, self.objects, scope) if len(listed.parents) == 2 else ()
        return replace(listed, files=read.files, skipped=read.skipped + listed.skipped, given_up=list(lost))

    def empty_tree(self) -> str:
        return self.git.lines("hash-object", "-t", "tree", "--stdin")[0]
