"""A patch file as a `Change`."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE

from ccbert_hook.errors import CcbertError
from ccbert_hook.git import classify, hunks
from ccbert_hook.git.change import (
    ADDED,
    REMOVED,
    Change,
    FileChange,
    Hunk,
    Line,
    Reason,
    Skipped,
)
from ccbert_hook.git.classify import ALL_TEXT, EXECUTABLE, SOURCE, Scope
from ccbert_hook.git.files import assemble, source_file
from ccbert_hook.git.patch_parser import NO_FILE, BrokenPatchError, RawHunk, Section, parse_sections

MAX_PATCH_BYTES = 64 * 1024 * 1024
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


def read_patch(name: str, content: bytes, scope: Scope = SOURCE) -> Change:
    if len(content) > MAX_PATCH_BYTES:
        raise CcbertError(f"{name} is over {MAX_PATCH_BYTES >> 20} MiB; split it into smaller patches.")
    if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise CcbertError(f"{name} is UTF-16; save it as UTF-8, or write it with `git diff --output`.")
    if content.startswith(b"\x1b[") or b"\n\x1b[" in content:
        content = _COLOUR.sub(b"", content)
    lines = [line.rstrip(b"\r") for line in hunks.normalise(content).split(b"\n")[:-1]]
    if any(line.startswith(b"@@@ -") for line in lines):
        raise CcbertError(f"{name} is a merge's combined diff; score that merge with `ccbert-hook scan`.")
    try:
        sections = parse_sections(lines)
    except BrokenPatchError as error:
        raise CcbertError(f"{name}: {error}; make the patch again, and keep mailers from wrapping it.") from None
    if not sections:
        raise CcbertError(f"{name} holds no unified diff; make one with `git diff` or `diff -u`.")
    if scope is not ALL_TEXT and not all(section.old_name or section.new_name for section in sections):
        raise CcbertError(f"{name} does not say which file it changes; put a `+++ path` line above its first hunk.")
    return assemble(name, _mail_subject(lines), (_read_section(section, scope) for section in sections))


def _read_section(section: Section, scope: Scope) -> FileChange | Skipped:
    path = _path(section)
    first = section.hunks[0] if section.hunks else RawHunk(0, 0)
    head = _side(first, without=REMOVED) if first.new_start <= 1 else b""
    if reason := classify.reason_by_mode(section.mode) or scope.reason_by_name(path):
        return Skipped(path, reason)
    if section.is_deleted or section.new_name == NO_FILE:
        return Skipped(path, Reason.DELETED)
    if reason := Reason.BINARY if section.is_binary else scope.reason_by_content(head):
        return Skipped(path, reason)
    if not section.hunks:
        return Skipped(path, Reason.RENAMED if section.renamed_to else Reason.UNCHANGED)
    # A script's shebang is seldom in the patch, but its mode is.
    if not (language := scope.language_of(path, head) or ("Shell" if section.mode == EXECUTABLE else None)):
        return Skipped(path, Reason.NOT_SOURCE)
    return source_file(path, language, [hunk for raw in section.hunks for hunk in _as_git_would_show(raw)])


def _path(section: Section) -> str:
    if section.renamed_to:
        return section.renamed_to
    names = [name for name in (section.new_name, section.old_name) if name and name != NO_FILE] or [NO_FILE]
    (new_top, _, new_rest), (old_top, _, old_rest) = names[0].partition("/"), names[-1].partition("/")
    has_prefix = new_top != old_top and new_rest == old_rest if len(names) == 2 else new_top in tuple("abciw")
    if has_prefix and new_rest:
        return new_rest
    return next((name for name in names if classify.language_of(name, b"")), names[0])  # `diff -u a.py a.py.new`


def _as_git_would_show(raw: RawHunk) -> list[Hunk]:
    """Diffs the hunk's sides again when it has surplus context, or lines that differ only in their ends."""
    lines = [Line(origin, text.removeprefix(BOM_UTF8).decode(errors="replace")) for origin, text in raw.lines]
    given = Hunk(raw.old_start, raw.new_start, lines)
    again = hunks.diff(_side(raw, without=ADDED), _side(raw, without=REMOVED))
    if (
        again
        and not hunks.has_surplus_context(given)
        and sum(hunk.changed_lines for hunk in again) >= given.changed_lines
    ):
        return [given]
    old_shift, new_shift = max(raw.old_start - 1, 0), max(raw.new_start - 1, 0)
    return [Hunk(hunk.old_start + old_shift, hunk.new_start + new_shift, hunk.lines) for hunk in again]


def _side(raw: RawHunk, without: str) -> bytes:
    return b"".join(text.removeprefix(BOM_UTF8) + b"\n" for origin, text in raw.lines if origin != without)


def _mail_subject(lines: list[bytes]) -> str:
    if not lines[0].startswith((b"From ", b"From: ", b"Subject: ")):
        return ""
    from email import message_from_bytes, policy

    headers = lines[: lines.index(b"")] if b"" in lines else []
    subject = message_from_bytes(b"\n".join(headers), policy=policy.default)["Subject"]
    return re.sub(r"^\[[^]]*PATCH[^]]*\] *", "", str(subject or "")).strip()
