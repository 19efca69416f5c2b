"""A tolerant parser of unified diffs: from git, mail, `diff -u` or an editor."""

import codecs
import os
import re
from dataclasses import dataclass, field

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED

_HUNK_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_MODE = re.compile(rb"(?:new file mode|new mode|deleted file mode|index \w+\.\.\w+) (\d{6})$")
_QUOTED = rb'"(?:[^"\\]|\\[0-3][0-7][0-7]|\\[abfnrtv"\\])*"'
_BINARY_NOTE = re.compile(rb"Binary files (.+?) and (.+) differ$")
_MAIL_SIGNATURE = (b"-- ", b"--")
_AFTER_A_HUNK = (b"@@ -", b"diff ", b"--", b"+++ ", b"Index: ")
NO_FILE = "/dev/null"


class BrokenPatchError(Exception):
    """Reading on would silently lose edits."""


@dataclass
class RawHunk:
    old_start: int
    new_start: int
    lines: list[tuple[str, bytes]] = field(default_factory=list)


@dataclass
class Section:
    """One file's part of a patch. Names keep their prefixes, such as `a/`."""

    old_name: str = ""
    new_name: str = ""
    mode: str = ""
    renamed_to: str = ""
    is_binary: bool = False
    is_deleted: bool = False
    hunks: list[RawHunk] = field(default_factory=list)


def parse_sections(lines: list[bytes]) -> list[Section]:
    sections: list[Section] = []
    in_header = False  # of the last section; its first hunk ends it
    position = 0
    while position < len(lines):
        line = lines[position]
        if numbers := _HUNK_HEADER.match(line):
            sections = sections or [Section()]
            hunk, position = _read_hunk(lines, position + 1, numbers)
            sections[-1].hunks.append(hunk)
            in_header = False
            continue
        if line.startswith(b"diff --git "):
            sections.append(Section(*_git_names(line.removeprefix(b"diff --git "))))
            in_header = True
        elif _names_a_file(lines, position):
            if not in_header:
                sections.append(Section())
                in_header = True
            setattr(sections[-1], "old_name" if line.startswith(b"-") else "new_name", _name(line[4:]))
        elif (binary := _BINARY_NOTE.match(line)) and not in_header:
            sections.append(Section(_name(binary[1]), _name(binary[2]), is_binary=True))
        elif in_header:
            _read_git_header(sections[-1], line)
        position += 1
    return sections


def _read_git_header(section: Section, line: bytes) -> None:
    if mode := _MODE.match(line):
        section.mode = mode[1].decode()
    if line.startswith((b"rename to ", b"copy to ")):
        section.renamed_to = _name(line.partition(b" to ")[2])
    section.is_deleted |= line.startswith(b"deleted file mode")
    section.is_binary |= line.startswith((b"Binary files ", b"GIT binary patch"))


def _names_a_file(lines: list[bytes], position: int) -> bool:
    """`---` and `+++` lines are told from removed and added ones by the hunk header that follows."""
    ahead = lines[position : position + 3]
    if len(ahead) == 3 and ahead[0].startswith(b"--- ") and ahead[1].startswith(b"+++ "):
        return ahead[2].startswith(b"@@ -")
    return len(ahead) > 1 and ahead[0].startswith((b"--- ", b"+++ ")) and ahead[1].startswith(b"@@ -")


def _read_hunk(lines: list[bytes], position: int, numbers: re.Match[bytes]) -> tuple[RawHunk, int]:
    """The header's counts settle doubtful lines, but may be off by lines of context, as in edited patches."""
    old_start, old_left, new_start, new_left = (int(number or 1) for number in numbers.groups())
    hunk = RawHunk(old_start, new_start)
    header_line = position
    while position < len(lines):
        line = lines[position]
        origin = chr(line[0]) if line else CONTEXT  # editors strip a blank context line's space
        if origin != "\\":  # which starts "\ No newline at end of file"
            old_after, new_after = old_left - (origin != ADDED), new_left - (origin != REMOVED)
            is_surplus = old_after < 0 or new_after < 0
            if origin not in (ADDED, REMOVED, CONTEXT) or (is_surplus and (not line or line in _MAIL_SIGNATURE)):
                break
            completes_hunk = old_after == 0 and new_after in (0, 1)  # as when an SQL comment, `-- x`, is removed last
            if _names_a_file(lines, position) and not completes_hunk:
                break
            hunk.lines.append((origin, line[1:]))
            old_left, new_left = old_after, new_after
        position += 1
    is_short = max(old_left, new_left) > 0
    if is_short and position < len(lines) and not lines[position].startswith(_AFTER_A_HUNK):
        raise BrokenPatchError(f"line {position + 1} is inside a hunk but starts with no +, - or space")
    if (is_short and old_left != new_left) or all(origin == CONTEXT for origin, _ in hunk.lines):
        raise BrokenPatchError(f"the hunk at line {header_line} lacks + or - lines, as if cut short")
    return hunk, position


def _git_names(both: bytes) -> tuple[str, str]:
    """Names may hold spaces. They differ in length only in a rename, which has a line of its own."""
    middle = len(both) // 2
    return _name(both[:middle]), _name(both[middle + 1 :])


def _name(text: bytes) -> str:
    if quoted := re.match(_QUOTED, text):
        return os.fsdecode(codecs.decode(quoted[0][1:-1], "unicode_escape").encode("latin-1"))
    return os.fsdecode(re.split(rb"\t| +\d{4}-\d\d-\d\d ", text)[0].strip())
