"""Walks back from some commits as far as those that are known already."""

from collections.abc import Container, Sequence
from contextlib import closing
from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.process import Conversation, Git


class Unknown(NamedTuple):
    commit_ids: list[str]  # each comes after its parents
    boundary: list[str]  # the known commits that they descend from


class TooFarError(Exception):
    """There is more history to read than the caller has time for."""


def unknown_commits(git: Git, tips: Sequence[str], known: Container[str], limit: int | None = None) -> Unknown:
    boundary = [tip for tip in tips if tip in known]
    awaited = set(tips).difference(boundary)
    parents: dict[str, list[str]] = {}
    if awaited:
        with closing(Conversation(git, "rev-list", "--parents", *awaited, "--")) as walk:
            for walked, row in enumerate(walk.answers):
                if walked == limit:
                    raise TooFarError
                commit_id, *its_parents = row.decode().split()
                if commit_id in awaited:
                    awaited.remove(commit_id)
                    parents[commit_id] = its_parents
                    for parent in its_parents:
                        if parent in known:
                            boundary.append(parent)
                        elif parent not in parents:
                            awaited.add(parent)
                if not awaited:
                    break
    if awaited:
        raise CcbertError(f"git cannot read the history at {min(awaited)[:12]}; run `git fsck` to see what it lacks.")
    return Unknown(_parents_first(tips, parents), list(dict.fromkeys(boundary)))


def _parents_first(tips: Sequence[str], parents: dict[str, list[str]]) -> list[str]:
    """Depth first, so that a branch stays in one piece."""
    ordered: dict[str, None] = {}
    stack = [tip for tip in tips if tip in parents]
    while stack:
        waiting = next((one for one in parents[stack[-1]] if one in parents and one not in ordered), None)
        if waiting:
            stack.append(waiting)
        else:
            ordered[stack.pop()] = None
    return list(ordered)
