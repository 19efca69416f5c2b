"""How often a sweep that changes no behaviour is warned of. Real formatters make them, on a clone's own files.

Usage: python benchmarks/sweeps.py CLONE...    (needs ruff, rustfmt and clang-format)
"""

import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from clones import HOOK, scratch_clone
from timing import timed

from ccbert_hook.git.classify import SOURCE

FILES_PER_SWEEP, SWEEPS_PER_SIZE = (1, 3, 10), 5
_CLANG = ["clang-format", "--style={BasedOnStyle: Google, SortIncludes: false, BreakStringLiterals: false}"]
FORMATTERS = {
    ".py": ["ruff", "format", "--isolated", "--line-length=110", "--config=format.quote-style='single'", "-"],
    ".rs": ["rustfmt", "--edition=2021", "--config=max_width=80"],
    **{ending: [*_CLANG, f"--assume-filename=a{ending}"] for ending in (".c", ".java", ".ts")},
}
_Texts = dict[Path, str]


def _formatted(texts: _Texts) -> _Texts:
    return {
        path: subprocess.run(FORMATTERS[path.suffix], input=text, capture_output=True, text=True).stdout or text
        for path, text in texts.items()
    }


def _renamed(texts: _Texts) -> _Texts:
    """The commonest name of two words, which no keyword is."""
    names = Counter(re.findall(r"\b[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+\b", "\n".join(texts.values())))
    name = max(names, key=names.__getitem__, default="absent_name")
    return {path: re.sub(rf"\b{name}\b", f"new{name}", text) for path, text in texts.items()}


def _commented(texts: _Texts) -> _Texts:
    return {
        path: re.sub(r"(?m)^( *)(?=return )", rf"\1{'#' if path.suffix == '.py' else '//'} That is all.\n\1", text)
        for path, text in texts.items()
    }


SWEEPS: dict[str, Callable[[_Texts], _Texts]] = {"formatting": _formatted, "renaming": _renamed, "comments": _commented}


def main(sources: list[Path]) -> None:
    print(f"| warned of | {' | '.join(SWEEPS)} |\n{'|---' * (len(SWEEPS) + 1)}|")
    for source in sources:
        with scratch_clone(source) as clone:
            timed(["git", "checkout", "--quiet", "HEAD"], clone)
            timed([HOOK, "learn", "--index-only"], clone)
            listed = timed(["git", "ls-files", *(f"*{ending}" for ending in FORMATTERS)], clone).output.splitlines()
            paths = [clone / name for name in listed if not SOURCE.reason_by_name(name)]
            cells = (_warned(clone, paths, sweep) for sweep in SWEEPS.values())
            print(f"| {source.name} | {' | '.join(cells)} |", flush=True)


def _warned(clone: Path, paths: list[Path], sweep: Callable[[_Texts], _Texts]) -> str:
    chooser, levels = random.Random(0), []
    for files in FILES_PER_SWEEP * SWEEPS_PER_SIZE:
        for path, text in sweep({path: path.read_text() for path in chooser.sample(paths, files)}).items():
            path.write_text(text)
        timed(["git", "add", "--update"], clone)
        levels.append(json.loads(timed([HOOK, "check", "--format=json"], clone).output)["changes"][0]["level"])
        timed(["git", "reset", "--quiet", "--hard"], clone)
    return f"{sum(level in ('elevated', 'high') for level in levels)} of {len(levels) - levels.count('unscored')}"


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
