"""A change's hunks, placed in the history of their files."""

from collections.abc import Iterator
from typing import NamedTuple

from ccbert_hook.git.change import Change, Hunk
from ccbert_hook.history.past import Past
from ccbert_hook.history.provenance import UNKNOWN, Version
from ccbert_hook.syntax.code_lines import CodeLines


class Site(NamedTuple):
    version: Version | None  # None for a new file, and for one whose last change is not yet indexed
    language: str
    hunk: Hunk
    code: CodeLines
    origins: dict[int, int]  # of the old lines that have one, by their index in the hunk


def sites_of(change: Change, code: Iterator[CodeLines], past: Past) -> list[Site]:
    """`code` gives each hunk's in turn."""
    entries = {entry.path: entry for entry in change.entries}
    sites = []
    for file in change.files:
        entry = entries[file.path]
        version = past.version(entry.old_paths[0], entry.old_ids[0])
        # A merge's hunks are against no parent in particular, so their line numbers lead nowhere.
        lines = past.index.provenance.origins(version) if len(entry.old_ids) == 1 else None
        for hunk in file.hunks:
            found = {index: past.true_origin(lines[at]) for index, at in hunk.old_positions().items()} if lines else {}
            origins = {index: origin for index, origin in found.items() if origin != UNKNOWN}
            sites.append(Site(version, file.language, hunk, next(code), origins))
    return sites
