"""`stale-use`: the change renames or removes a name, or alters a function's parameters, and a use was not updated."""

from collections.abc import Iterator

from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips import stale_calls, stale_names
from ccbert_hook.findings.slips.candidate import propose
from ccbert_hook.findings.slips.repairs import as_hunk
from ccbert_hook.results import Candidate, Kind

KIND = Kind(
    "stale-use",
    "A use of a name or signature that the change removes.",
    "a use was not updated",
)


def candidates(snapshot: Snapshot) -> Iterator[Candidate]:
    for file in snapshot.files:
        if file.is_whole and file.old.text:
            for repair, message, defined, features, restoration in (
                *stale_names.uses(snapshot, file),
                *stale_calls.uses(snapshot, file),
            ):
                claim = f"{repair.source.path} {repair.source.line_at(repair.start)}"
                one = propose(snapshot, KIND, repair, message, [defined], claim, features)
                if restoration:
                    one = one._replace(
                        finding=one.finding._replace(repair=as_hunk(restoration), repair_path=defined.path)
                    )
                yield one
