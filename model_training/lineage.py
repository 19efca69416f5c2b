"""Adds to a bundle's record of the repositories that it was made with."""

from collections.abc import Sequence
from dataclasses import replace

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.lineage import SHORT_DIGITS, recognised

_LANDMARKS = 32  # spread through its history, so that an older or a shallow clone has some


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
