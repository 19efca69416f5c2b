"""A repository's settings: .ccbert.toml, or else [tool.ccbert] in pyproject.toml."""

from pathlib import Path
from typing import Any, NamedTuple

from ccbert_hook.errors import CcbertError

MAX_HORIZON_DAYS = 3650


class Settings(NamedTuple):
    fix_pattern: str = ""
    high_percent: float = 5
    elevated_percent: float = 10
    horizon_days: int = 180


def read_settings(top: Path | None) -> Settings:
    """`top` is the work tree, if there is one."""
    if top and (own := top / ".ccbert.toml").is_file():
        return _checked(_parsed(own), own.name)
    # Most projects' file says nothing to us, and need not even be valid.
    if top and (shared := top / "pyproject.toml").is_file() and b"tool.ccbert" in shared.read_bytes():
        return _checked(_parsed(shared).get("tool", {}).get("ccbert", {}), shared.name)
    return Settings()


def _parsed(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise CcbertError(f"{path.name} is not UTF-8; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = "put a pattern in single quotes" if "'\\'" in str(error) else "correct it"
        raise CcbertError(f"{path.name} is not valid TOML: {error}; {hint}.") from None


def _checked(given: Any, source: str) -> Settings:
    if not isinstance(given, dict):
        raise CcbertError(f"tool.ccbert in {source} is not a table; start it with the line [tool.ccbert].")
    for key, value in given.items():
        if key not in Settings._fields:
            raise CcbertError(f"{source} has the unknown setting '{key}'; use {', '.join(Settings._fields)}.")
        if remedy := _remedy(key, value):
            raise CcbertError(f"{source} sets {key} to {value!r}; {remedy}.")
    settings = Settings(**given)
    if settings.high_percent + settings.elevated_percent > 100:
        raise CcbertError(f"high_percent and elevated_percent in {source} add up to over 100; lower one.")
    return settings


def _remedy(key: str, value: Any) -> str | None:
    if key == "fix_pattern":
        return _pattern_remedy(value) if isinstance(value, str) else "give a regular expression in single quotes"
    if key == "horizon_days":
        is_valid = type(value) is int and 1 <= value <= MAX_HORIZON_DAYS
        return None if is_valid else f"give a whole number from 1 to {MAX_HORIZON_DAYS}"
    if type(value) in (int, float) and (value == 0 or 0.5 <= value <= 100):
        return None
    return "give 0, or a percentage from 0.5 to 100: 5 means 5%"


def _pattern_remedy(pattern: str) -> str | None:
    import re

    if "\b" in pattern:
        return "put it in single quotes, as TOML reads \\b in double quotes as a backspace"
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        return f"correct the regular expression ({error})"
    return None
