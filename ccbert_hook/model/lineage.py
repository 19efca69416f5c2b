"""Which repositories a bundle was made with. They are known by their commits, whatever their folders are called."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ccbert_hook.git.process import Git
from ccbert_hook.model.bundle import SHIPPED, Bundle

SHORT_DIGITS = 12
_LANDMARKS = 32  # spread through its history, so that an older or a shallow clone has some


def recognised(bundle: Bundle, names: Collection[str], commit_ids: Iterable[str]) -> list[str]:
    """The bundle's own names for a repository. One that lacks landmarks may have come from the shipped one."""
    landmarks = json.loads((SHIPPED / "config.json").read_bytes())["landmarks"] | bundle.landmarks
    commits = {commit_id[:SHORT_DIGITS] for commit_id in commit_ids}
    return [name for name in bundle.seen if name in names or not commits.isdisjoint(landmarks.get(name, "").split())]


def recognised_clone(bundle: Bundle, git: Git) -> list[str]:
    remotes = re.findall(r"([\w.+-]+/[\w.+-]+?)(?:\.git)?/? \(fetch\)", "\n".join(git.lines("remote", "-v")))
    return recognised(bundle, remotes, history_of(git))


def history_of(git: Git) -> list[str]:
    return git.lines("rev-list", "--no-merges", "--reverse", "HEAD", "--") if git.find_commit("HEAD") else []


def landmarks_among(commit_ids: Sequence[str]) -> list[str]:
    """Give them oldest first. The newest is always one."""
    count = len(commit_ids)
    places = sorted({(count * step - 1) // _LANDMARKS for step in range(1, _LANDMARKS + 1)}) if count else []
    return [commit_ids[at][:SHORT_DIGITS] for at in places]


def having_seen(bundle: Bundle, name: str, role: str, commit_ids: Sequence[str]) -> Bundle:
    """Once a repository has been trained on, under any name, that is its role."""
    names = [*recognised(bundle, [name], commit_ids), name]
    role = "train" if any(bundle.seen.get(one) == "train" for one in names) else role
    landmarks = dict.fromkeys([*bundle.landmarks.get(name, "").split(), *landmarks_among(commit_ids)])
    seen = bundle.seen | dict.fromkeys(names, role)
    return replace(bundle, seen=seen, landmarks=bundle.landmarks | {name: " ".join(landmarks)})
