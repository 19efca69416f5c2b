"""Which repositories a bundle was made with. They are known by their commits, whatever their folders are called."""

import json
import re
from collections.abc import Collection, Iterable

from ccbert_hook.git.process import Git
from ccbert_hook.model.bundle import SHIPPED, Bundle

SHORT_DIGITS = 12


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
