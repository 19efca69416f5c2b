"""What the reports show."""

from dataclasses import dataclass, field
from enum import StrEnum

from ccbert_hook.git.change import Hunk, Skipped


class Level(StrEnum):
    UNSCORED = "unscored"
    LOW = "low"
    ELEVATED = "elevated"
    HIGH = "high"

    def reaches(self, other: "Level") -> bool:
        return list(Level).index(self) >= list(Level).index(other)


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    commit: str | None = None


@dataclass(frozen=True)
class ScoredHunk:
    id: str
    path: str
    hunk: Hunk
    risk: float
    unfix: float | None  # None, like `code_factor`, from a model fine-tuned on commit labels
    focus: int  # index of the line to read first
    written_lines: int
    code_factor: float | None  # the model's hazard, over that which size alone gives
    findings: list[Finding]

    @property
    def line(self) -> int:
        return self.hunk.new_line_number(self.focus)


@dataclass(frozen=True)
class Assessment:
    id: str
    subject: str
    skipped: list[Skipped]
    level: Level = Level.UNSCORED
    risk: float | None = None
    typical_risk: float | None = None
    is_risky: bool = False  # by `risk` itself, rather than by a finding
    hunks: list[ScoredHunk] = field(default_factory=list)
