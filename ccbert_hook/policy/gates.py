"""A gate stops what reaches it, and passes nothing that went unchecked."""

import re
from collections.abc import Sequence
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import UNREAD
from ccbert_hook.git.operations import find_work_tree
from ccbert_hook.policy.settings import GATES, NEVER, our_text, read_settings, settings_file
from ccbert_hook.results import Assessment, Level

# Outside a comment: the key with anything but a way of saying no, or any key with a gate's value.
_GATE_AS_TYPED = (
    r"(?im)^[^#\n]*(fail.?on\b(?![^\w\n]*(never|false|off|none|no)\b)"
    rf"|[=:][^\w\n]*({'|'.join(GATES)})s?[^\w\n]*(#|$))"
)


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


def is_gate_meant(arguments: Sequence[str]) -> bool:
    """For a run that failed. It goes by the raw arguments and settings, as a slip in either may be the cause."""
    if flags := re.findall(r"(?i)--fail.?on[= ]?(\S*)", " ".join(arguments)):
        return bool(flags[-1].lower() != NEVER)
    top = find_work_tree() or Path()
    try:
        return read_settings(top).is_gate
    except CcbertError:
        return bool((path := settings_file(top)) and re.search(_GATE_AS_TYPED, our_text(path)))
    except OSError:
        return False
