"""What a check gives, and the ids by which its warnings are dismissed."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ccbert_hook.git.change import Hunk, Skipped
from ccbert_hook.syntax.code_lines import CodeLines

ID_DIGITS = 12
_SHARE_OF_TOP_RISK = 0.25  # a hunk with less is not worth the reader's time
_MAX_SUSPECTS = 5


class Level(StrEnum):
    UNSCORED = "unscored"
    LOW = "low"
    ELEVATED = "elevated"
    HIGH = "high"

    def reaches(self, other: "Level") -> bool:
        return list(Level).index(self) >= list(Level).index(other)


class Kind(NamedTuple):
    """A kind of finding, with its wording."""

    name: str
    description: str
    headline: str  # of a change that has it


class Place(NamedTuple):
    """On the new side of the change."""

    path: str
    line: int


class Finding(NamedTuple):
    kind: Kind
    id: str
    at: Place
    hunk: int | None  # its hunk's position in the change; None outside them all
    focus: int  # the index of its line in that hunk
    message: str
    related: Sequence[Place] = ()
    commit: str | None = None
    subject: str | None = None
    repair: Hunk | None = None  # from the code as it is, to what was probably meant
    repair_path: str = ""  # if it is not made at `at`
    evidence: str = ""  # the line at the first related place

    @property
    def stands_alone(self) -> bool:
        """It is shown by its repair, and not inside its hunk."""
        return self.hunk is None or self.commit is None


class Candidate(NamedTuple):
    """A finding, if the ranker lets it through. Its features tell only of related code, never of the change's size."""

    finding: Finding
    claim: str  # of the candidates that make one claim, at most one is right
    features: dict[str, float]
    terms: list[str]  # words, each of which the ranker has a weight for


class RecentFix(NamedTuple):
    commit: str
    subject: str
    same_lines: bool  # or only the same file


class FileRecord(NamedTuple):
    fixes: int
    changes: int


class Rate(NamedTuple):
    """How often this repository's commits at one level of risk needed a fix."""

    buggy: int
    commits: int
    of_all: float
    horizon_days: int


@dataclass(frozen=True)
class ScoredHunk:
    id: str
    path: str
    hunk: Hunk
    code: CodeLines
    risk: float
    focus: int  # index of the line to read first
    unfix: float | None = None  # None, like `size_factor`, from a model fine-tuned on commit labels
    size_factor: float | None = None  # the model's hazard, over that which size alone gives
    file_record: FileRecord | None = None  # where history, more than the code, is behind that factor
    line_shares: dict[int, float] = field(default_factory=dict)  # of its risk, by the index of each written line
    findings: list[Finding] = field(default_factory=list)  # but those that stand alone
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
    risk_level: Level = Level.UNSCORED  # by `risk` alone
    risk_reads_history: bool = False
    typical_risk: float | None = None
    riskiest_percent: float | None = None  # these two describe `risk_level`, once `learn` has set it
    rate: Rate | None = None
    hunks: list[ScoredHunk] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # all of them, the surest kind first

    @property
    def is_warning(self) -> bool:
        return self.level.reaches(Level.ELEVATED)

    @property
    def is_risky(self) -> bool:
        return self.risk_level.reaches(Level.ELEVATED)

    @property
    def findings_alone(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.stands_alone]

    @property
    def worth_showing(self) -> list[ScoredHunk]:
        """The hunks behind the warning: those with findings, and then the riskiest."""
        positions = dict.fromkeys(
            finding.hunk for finding in self.findings if finding.hunk is not None and not finding.stands_alone
        )
        least = _SHARE_OF_TOP_RISK * max((hunk.open_risk for hunk in self.hunks), default=0)
        risky = (hunk for hunk in self.hunks if self.is_risky and hunk.open_risk >= least and not hunk.findings)
        return [*(self.hunks[at] for at in positions), *sorted(risky, key=lambda hunk: -hunk.open_risk)]


def place_in(path: str, hunk: Hunk, index: int) -> Place:
    """A line removed from the very end of a file has no line after it to point at."""
    return Place(path, max(min(hunk.new_line_number(index), hunk.new_start + hunk.new_lines - 1), 1))


def finding_in(kind: Kind, position: int, path: str, hunk: Hunk, index: int, message: str) -> Finding:
    return Finding(kind, hunk_id(path, hunk, kind=kind.name), place_in(path, hunk, index), position, index, message)


def hunk_id(path: str, hunk: Hunk, indexes: Sequence[int] | None = None, kind: str = "") -> str:
    """Of the hunk or some of its edited lines, or of their finding of one kind. It outlasts moves and rebases."""
    lines = (hunk.lines[index] for index in (hunk.edited_lines() if indexes is None else indexes))
    edit = "".join(f"\n{line.origin}{line.text.strip()}" for line in lines)
    return content_id(os.fsencode(path) + (edit + (kind and f"\0{kind}")).encode())


def content_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:ID_DIGITS]
