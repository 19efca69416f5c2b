"""A repository's settings: .ccbert.toml, or else [tool.ccbert] in pyproject.toml. They may have come with a clone."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ccbert_hook.errors import CcbertError

FORMAT = 1
MAX_HORIZON_DAYS = 3650
GATES = ("elevated", "high", "finding")
NEVER = "never"
DEVICES = ("auto", "cpu", "cuda")


class Settings(NamedTuple):
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    fail_on: str = NEVER
    high_percent: float = 5
    elevated_percent: float = 10
    horizon_days: int = 180
    fix_pattern: str = ""
    model: Path | None = None
    device: str = "auto"
    adapted: Path | None = None  # no file sets it: it is what `ccbert-train adapt` has made of the model

    @property
    def is_gate(self) -> bool:
        return self.fail_on != NEVER

    @property
    def model_in_force(self) -> Path | None:
        return self.adapted or self.model

    def with_flags(self, **flags: Any) -> "Settings":
        given = {name: value for name, value in flags.items() if value is not None}
        return self._replace(adapted=None if "model" in given else self.adapted, **given)


def settings_file(top: Path | None) -> Path | None:
    """`top` is the work tree, if there is one."""
    if top and (own := top / ".ccbert.toml").is_file():
        return own
    # Most projects' file says nothing to us, and need not even be valid.
    shared = top and top / "pyproject.toml"
    return shared if shared and shared.is_file() and our_text(shared) else None


def read_settings(top: Path | None) -> Settings:
    if not (path := settings_file(top)):
        return Settings()
    given = _table(path)
    if (version := given.pop("format", FORMAT)) != FORMAT:
        raise CcbertError(f"{path.name} has format {version!r}, not {FORMAT}; upgrade ccbert-hook.")
    settings = Settings(**{key: _checked(key, value, path) for key, value in given.items()})
    if settings.high_percent + settings.elevated_percent > 100:
        raise CcbertError(f"high_percent and elevated_percent in {path.name} add up to over 100; lower one.")
    return settings._replace(model=settings.model and path.parent / settings.model)


def our_text(path: Path) -> str:
    """What was meant for us, however badly it is typed or saved."""
    text = path.read_bytes().decode("ascii", "ignore").replace("\0", "")  # UTF-16 too
    return "\n".join(found[0] for found in re.finditer(_OUR_PART, text)) if path.name == "pyproject.toml" else text


def _table(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise CcbertError(f"{path.name} is not UTF-8; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = "put a pattern in single quotes" if "'\\'" in str(error) else "correct it, and put text in quotes"
        raise CcbertError(f"{path.name} is not valid TOML: {error}; {hint}.") from None
    if path.name == "pyproject.toml" or list(table) == ["tool"]:  # the table may be pasted from one to the other
        tools = table.get("tool")
        table = tools.get("ccbert", {}) if isinstance(tools, dict) else {}
        if near := re.search(rf"(?m)^(?![ \t]*\[\W*tool\W+ccbert[^-\w]){_OUR_HEADER}", our_text(path)):
            raise CcbertError(f"{path.name} has {near[0].strip()}]; name the table [tool.ccbert].")
    if not isinstance(table, dict):
        raise CcbertError(f"tool.ccbert in {path.name} is not a table; start it with the line [tool.ccbert].")
    return table


def _checked(key: str, value: Any, path: Path) -> Any:
    if key not in _READERS:
        from difflib import get_close_matches

        known = get_close_matches(key.lower(), _READERS, 1) or _READERS
        raise CcbertError(f"{path.name} has the unknown setting '{key}'; use {', '.join(known)}.")
    try:
        return _READERS[key](value)
    except ValueError as remedy:
        raise CcbertError(f"{path.name} sets {key} to {value!r}; {remedy}.") from None


def _require(is_valid: object, value: Any, remedy: str) -> Any:
    if not is_valid:
        raise ValueError(remedy)
    return value


def _one_of(*choices: str) -> Callable[[Any], Any]:
    return lambda value: _require(value in choices, value, f"give one of {', '.join(choices)}")


def _percent(value: Any) -> Any:
    is_valid = type(value) in (int, float) and (value == 0 or 0.5 <= value <= 100)
    return _require(is_valid, value, "give 0, or a percentage from 0.5 to 100: 5 means 5%")


def _days(value: Any) -> Any:
    is_valid = type(value) is int and 1 <= value <= MAX_HORIZON_DAYS
    return _require(is_valid, value, f"give a whole number from 1 to {MAX_HORIZON_DAYS}")


def _globs(value: Any) -> list[str]:
    globs = [value] if isinstance(value, str) else value
    _require(
        isinstance(globs, list) and all(isinstance(one, str) and one for one in globs), value, "give a list of paths"
    )
    _require(not any(re.search(r"\\(\w|$)|[\0-\x1f]", one) for one in globs), value, "put / between folders")
    _require(not any(re.search(r"\{.*,.*\}|, ", one) for one in globs), value, "give each path as an item of its own")
    return [re.sub(r"^(!?)\./", r"\1/", one) for one in globs]


def _pattern(value: Any) -> Any:
    _require(isinstance(value, str), value, "give a regular expression in single quotes")
    _require("\b" not in value, value, "put it in single quotes, as TOML reads \\b in double quotes as a backspace")
    try:
        re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"correct the regular expression ({error})") from None
    return value


def _folder(value: Any) -> Path:
    is_local = isinstance(value, str) and value and not re.match(r"\w\w+:|[/\\]{2}", value) and "\0" not in value
    return Path(_require(is_local, value, "give the path of a folder on this machine"))


_OUR_NAME = r"(?i:(tools?\W+)?c{1,3}[-_]?b[ert]{2,4}([-_]hook)?)(?![-\w])"  # or a typo of it
_OUR_HEADER = rf"[ \t]*\[[ \t\[\"']*{_OUR_NAME}"
_OUR_PART = rf"(?m)^{_OUR_HEADER}.*(\n(?![ \t]*\[).*)*|^[ \t\"']*{_OUR_NAME}.*"  # a table, or a dotted key
_READERS: dict[str, Callable[[Any], Any]] = {
    "include": _globs,
    "exclude": _globs,
    "fail_on": _one_of(*GATES, NEVER),
    "high_percent": _percent,
    "elevated_percent": _percent,
    "horizon_days": _days,
    "fix_pattern": _pattern,
    "model": _folder,
    "device": _one_of(*DEVICES),
}
