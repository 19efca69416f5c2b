"""Which of the models that `ccbert-train adapt` has made is in force. They are private, in .git/ccbert/adapted."""

from pathlib import Path
from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.policy.settings import Settings, read_settings
from ccbert_hook.storage import ADAPTED_FOLDER

FORMAT = 1
LISTING, RECORD = "adopted.json", "adaptation.json"


class Adopted(NamedTuple):
    base: str  # tells apart the models that settings may name; empty for the shipped one
    versions: list[int]  # the names of their folders, with the one in force last


def settings_in_force(top: Path | None, state_folder: Path) -> Settings:
    settings = read_settings(top)
    return settings._replace(adapted=adapted_model(state_folder, settings.model))


def adapted_model(state_folder: Path, named: Path | None) -> Path | None:
    """A model that the settings name takes over, unless it is the one that was adapted."""
    adopted = read_adopted(state_folder)
    is_in_force = adopted.versions and adopted.base == base_key(named)
    return state_folder / ADAPTED_FOLDER / str(adopted.versions[-1]) if is_in_force else None


def read_adopted(state_folder: Path) -> Adopted:
    path = state_folder / ADAPTED_FOLDER / LISTING
    if not path.is_file():
        return Adopted("", [])
    import json  # a commit with no source needs it nowhere else

    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise CcbertError(f"{path} has format {stored['format']}, not {FORMAT}; upgrade ccbert-hook.")
        return Adopted(stored["base"], list(map(int, stored["versions"])))
    except (ValueError, LookupError, TypeError):
        raise CcbertError(f"{path} is damaged; delete it, and run `ccbert-train adapt` again.") from None


def base_key(named: Path | None) -> str:
    if not named:
        return ""
    import json

    config = named / "config.json"
    try:
        return str(json.loads(config.read_bytes() if config.is_file() else "")["crc32"])
    except (ValueError, LookupError, TypeError):  # loading it says what is wrong
        return "unreadable"
