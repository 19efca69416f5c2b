"""A gate stops what reaches it, and passes nothing that went unchecked."""

from ccbert_hook.git.change import UNREAD
from ccbert_hook.policy.settings import NEVER
from ccbert_hook.results import Assessment, Level


class Gate:
    def __init__(self, fail_on: str) -> None:
        self.fail_on = fail_on
        self.is_reached = False
        self.unchecked = ""  # the first thing that was

    def see(self, assessment: Assessment) -> Assessment:
        if self.fail_on != NEVER:
            by_finding = self.fail_on == "finding"
            self.is_reached |= (
                bool(assessment.findings) if by_finding else assessment.level.reaches(Level(self.fail_on))
            )
            unread = (file for file in assessment.skipped if file.reason in UNREAD)
            reasons = (f"{file.path}, which was not scored ({UNREAD[file.reason]})" for file in unread)
            self.unchecked = self.unchecked or next(reasons, "")
        return assessment
