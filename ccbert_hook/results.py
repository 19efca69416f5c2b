"""What the reports show."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from ccbert_hook.git.change import CONTEXT, Hunk, Skipped

if TYPE_CHECKING:
    from ccbert_hook.syntax.code_lines import CodeLines

_SHARE_OF_TOP_RISK = 0.25  # a hunk with less is not worth the reader's time
_MAX_SUSPECTS = 5
ID_DIGITS = 12


class Level(StrEnum):
    UNSCORED = "unscored"
    LOW = "low"
    ELEVATED = "elevated"
    HIGH = "high"

    def reaches(self, other: "Level") -> bool:
        return list(Level).index(self) >= list(Level).index(other)


class Kind(StrEnum):
    """The surest evidence comes first."""

    UNDOES_FIX = "undoes-fix"
    LOOKS_LIKE_UNFIX = "looks-like-unfix"
    SIMILAR_BUG = "similar-bug"
    MISSING_COMPANION = "missing-companion"


class Finding(NamedTuple):
    kind: Kind
    message: str
    commit: str | None = None
    subject: str | None = None
    path: str | None = None  # the other file that it speaks of
    fix: Hunk | None = None  # to be shown
    id: str = ""  # these two are of a finding that belongs to no hunk
    edited_path: str = ""


class RecentFix(NamedTuple):
    commit: str
    subject: str
    same_lines: bool  # or only the same file


class FileRecord(NamedTuple):
    fixes: int
    changes: int


class Rate(NamedTuple):
    """How often this repository's commits of one level needed a fix."""

    buggy: int
    commits: int
    of_all: float
    horizon_days: int


class Standing(NamedTuple):
    """A level that `learn` set."""

    riskiest_percent: float  # of commits reach it
    rate: Rate | None  # None with too few labels


@dataclass(frozen=True)
class ScoredHunk:
    id: str
    path: str
    hunk: Hunk
    code: "CodeLines"
    risk: float
    focus: int  # index of the line to read first
    unfix: float | None = None  # None, like `size_factor`, from a model fine-tuned on commit labels
    unfix_evidence: float = 0.0
    size_factor: float | None = None  # the model's hazard, over that which size alone gives
    file_record: FileRecord | None = None  # where history, more than the code, is behind that factor
    line_shares: dict[int, float] = field(default_factory=dict)  # of its risk, by the index of each written line
    findings: list[Finding] = field(default_factory=list)
    recent_fixes: list[RecentFix] = field(default_factory=list)
    dismissed_share: float = 0.0  # of its code

    @property
    def open_risk(self) -> float:
        return float(1 - (1 - self.risk) ** (1 - self.dismissed_share))

    @property
    def line(self) -> int:
        return self.hunk.new_line_number(self.focus)

    @property
    def suspects(self) -> dict[int, float]:
        """The numbers of the lines most to blame, in that order, each with its share."""
        ranked = sorted(self.line_shares, key=lambda index: -self.line_shares[index])[:_MAX_SUSPECTS]
        return {self.hunk.new_line_number(index): self.line_shares[index] for index in ranked}


@dataclass(frozen=True)
class Assessment:
    id: str
    subject: str
    skipped: list[Skipped]
    history: bool
    history_caveat: str = ""  # why it was not used, or what it lacked
    level: Level = Level.UNSCORED
    risk: float | None = None
    risk_reads_history: bool = False
    typical_risk: float | None = None
    is_risky: bool = False  # by `risk` itself, rather than by a finding
    standing: Standing | None = None
    hunks: list[ScoredHunk] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def kinds(self) -> set[Kind]:
        return {
            finding.kind
            for findings in (self.findings, *(hunk.findings for hunk in self.hunks))
            for finding in findings
        }

    @property
    def worth_showing(self) -> list[ScoredHunk]:
        """The hunks behind the warning, the most telling first."""

        def priority(hunk: ScoredHunk) -> tuple[int, float]:
            return list(Kind).index(hunk.findings[0].kind) if hunk.findings else len(Kind), -hunk.open_risk

        least = _SHARE_OF_TOP_RISK * max((hunk.open_risk for hunk in self.hunks), default=0)
        ranked = sorted(self.hunks, key=priority)
        return [hunk for hunk in ranked if hunk.findings or (self.is_risky and hunk.open_risk >= least)]

    @property
    def has_more_to_say(self) -> bool:
        return self.level.reaches(Level.ELEVATED) or bool(self.kinds)


def edited_lines(hunk: Hunk) -> list[int]:
    """The indexes of the lines that an id is made from. Diffs are free to put blank ones at either end."""
    return [index for index, line in enumerate(hunk.lines) if line.origin != CONTEXT and line.text.strip()]


def hunk_id(path: str, hunk: Hunk, indexes: Sequence[int] | None = None) -> str:
    """Of the whole hunk, or of some of its edited lines."""
    lines = (hunk.lines[index] for index in (edited_lines(hunk) if indexes is None else indexes))
    return _digest(os.fsencode(path) + "".join(f"\n{line.origin}{line.text.strip()}" for line in lines).encode())


def pair_id(path: str, companion: str) -> str:
    return _digest(os.fsencode(f"{path}\0{companion}"))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:ID_DIGITS]
