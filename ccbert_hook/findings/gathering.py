"""Asks history about a change, and words the answers as findings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ccbert_hook.findings.companions import Companion, missing_companions
from ccbert_hook.findings.recent import recent_fixes
from ccbert_hook.findings.similar import Embed, Resemblance, similar_bugs
from ccbert_hook.findings.sites import Site, sites_of
from ccbert_hook.findings.undone import Undoing, undone_fixes
from ccbert_hook.git.change import Change
from ccbert_hook.history.past import Past, PastCommit
from ccbert_hook.results import Finding, Kind, ScoredHunk, pair_id
from ccbert_hook.text import cite

_MAX_FILES_FOR_COMPANIONS = 30  # a sweep leaves files out on purpose


class Evidence(NamedTuple):
    hunks: list[ScoredHunk]
    findings: list[Finding]  # about the change as a whole


def gather(change: Change, hunks: Sequence[ScoredHunk], past: Past, embed: Embed) -> Evidence:
    sites = sites_of(change, (hunk.code for hunk in hunks), past)
    similar = similar_bugs(sites, past, embed)
    with_findings = []
    for position, (hunk, site, undoing) in enumerate(zip(hunks, sites, undone_fixes(sites, past), strict=True)):
        if undoing and undoing.edit.commit.id != change.amends:
            hunk = replace(hunk, findings=[_undoes_fix(undoing)], focus=undoing.focus(site))
        elif resemblance := similar.get(position):
            hunk = replace(hunk, findings=[_similar_bug(resemblance)], focus=resemblance.line)
        with_findings.append(hunk)
    return Evidence(with_findings, list(map(_missing_companion, _companions(change, hunks, sites, past))))


def with_context(change: Change, hunks: Sequence[ScoredHunk], past: Past) -> list[ScoredHunk]:
    sites = sites_of(change, (hunk.code for hunk in hunks), past)
    return [
        replace(hunk, recent_fixes=[fix for fix in fixes if fix.commit != change.amends])
        for hunk, fixes in zip(hunks, recent_fixes(sites, past), strict=True)
    ]


def _companions(change: Change, hunks: Sequence[ScoredHunk], sites: Sequence[Site], past: Past) -> list[Companion]:
    if any(len(entry.old_ids) > 1 for entry in change.entries) or len(change.entries) > _MAX_FILES_FOR_COMPANIONS:
        return []
    versions = [past.version(entry.old_paths[0], entry.old_ids[0]) for entry in change.entries]
    edited = {
        site.version: hunk.path
        for hunk, site in zip(hunks, sites, strict=True)
        if site.version and (site.code.written or site.code.erased)
    }
    found = missing_companions(edited, {version.file for version in versions if version}, past)
    # A file whose last change is not yet indexed is known by its path alone.
    listed = {path for entry in change.entries for path in (entry.path, *entry.old_paths)}
    return [one for one in found if one.path not in listed and one.last_together.id != change.amends]


def _undoes_fix(undoing: Undoing) -> Finding:
    fix = undoing.edit.commit
    if undoing.taken_out and not undoing.put_back:
        message = f"It takes out what {_cited(fix)} put in."
    elif undoing.put_back and not undoing.taken_out:
        message = f"It puts back what {_cited(fix)} took out."
    else:
        message = f"It reverses {_cited(fix)}."
    return Finding(Kind.UNDOES_FIX, message, fix.id, fix.subject)


def _similar_bug(resemblance: Resemblance) -> Finding:
    edit = resemblance.edit
    message = f"Code like this in {edit.path} needed {_cited(edit.commit)}."
    return Finding(Kind.SIMILAR_BUG, message, edit.commit.id, edit.commit.subject, edit.path, edit.hunk)


def _missing_companion(companion: Companion) -> Finding:
    last, warning_id = companion.last_together, pair_id(companion.edited_path, companion.path)
    message = (
        f"{companion.path} did not change, as it did in {companion.together} of the last {companion.changes} commits"
        f" to {companion.edited_path}, such as {_cited(last)}."
    )
    return Finding(
        Kind.MISSING_COMPANION, message, last.id, last.subject, companion.path, None, warning_id, companion.edited_path
    )


def _cited(commit: PastCommit) -> str:
    return cite(commit.id, commit.subject)
