"""From a proposer's repair and evidence to a candidate."""

import os
from collections.abc import Mapping, Sequence

from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.cues import cues_of
from ccbert_hook.findings.slips.repairs import Repair, as_hunk
from ccbert_hook.git.change import REMOVED
from ccbert_hook.results import Candidate, Finding, Kind, Place, content_id
from ccbert_hook.syntax.source import Source
from ccbert_hook.syntax.tokens import TOKEN, subwords
from ccbert_hook.text import shortened

_QUOTED_CHARACTERS = 48
_MAX_TERMS = 12


def propose(
    snapshot: Snapshot,
    kind: Kind,
    repair: Repair,
    message: str,
    related: Sequence[Place],
    claim: str,
    features: Mapping[str, float],
    terms: Sequence[str] = (),
) -> Candidate:
    source, start, end, text = repair
    shared = cues_of(snapshot, repair)
    words = [f"-{word}" for word in _terms(source.code[start:end])] + [f"+{word}" for word in _terms(text)]
    before = source.token(source.position_at(start) - 1)
    all_terms = [f"{kind.name} {term}" for term in (*words, f"after {before}", *terms)]
    at, hunk = place(source, source.line_at(start)), as_hunk(repair)
    lines = [line for line in hunk.lines if line.origin == REMOVED] or hunk.lines
    # Like a hunk's, the id outlasts moves and rebases.
    own_id = content_id(
        os.fsencode(at.path) + "\0".join(["", kind.name, *(line.text.strip() for line in lines)]).encode()
    )
    evidence = snapshot.line(*related[0])
    finding = Finding(kind, own_id, at, None, 0, message, related, repair=hunk, evidence=evidence)
    return Candidate(finding, f"{kind.name} {claim}", {kind.name: 1, **shared, **features}, all_terms)


def place(source: Source, line: int) -> Place:
    return Place(source.path, max(min(line + 1, len(source.lines) - 1), 1))


def quoted(code: str) -> str:
    return f"`{shortened(' '.join(code.replace('`', chr(39)).split()), _QUOTED_CHARACTERS)}`"


def _terms(code: str) -> list[str]:
    parts = (part for token in TOKEN.findall(code[:200]) for part in subwords(token) or (token,))
    return list(dict.fromkeys(parts))[:_MAX_TERMS]
