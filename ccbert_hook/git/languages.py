"""The languages that count as source, and how each writes a comment."""

import re

_SLASHES, _HASH, _DASHES = ("//", "/*"), ("#",), ("--",)
PLAIN_TEXT = "Text"  # whatever is in none of the languages

# name: (file endings, comment openers)
LANGUAGES: dict[str, tuple[str, tuple[str, ...]]] = {
    "Assembly": ("asm s", (";", *_SLASHES)),
    "C": ("c h", _SLASHES),
    "C#": ("cs", _SLASHES),
    "C++": ("cc cpp cxx c++ hh hpp hxx h++ ipp tpp inl cu cuh ino", _SLASHES),
    "Clojure": ("clj cljs cljc", (";",)),
    "CoffeeScript": ("coffee", _HASH),
    "Crystal": ("cr", _HASH),
    "Dart": ("dart", _SLASHES),
    "Elixir": ("ex exs", _HASH),
    "Elm": ("elm", _DASHES),
    "Erlang": ("erl hrl", ("%",)),
    "F#": ("fs fsx", ("//",)),
    "Fortran": ("f f90 f95 f03", ("!",)),
    "Go": ("go", _SLASHES),
    "Groovy": ("groovy", _SLASHES),
    "Haskell": ("hs", _DASHES),
    "Java": ("java", _SLASHES),
    "JavaScript": ("js jsx mjs cjs vue svelte astro", _SLASHES),
    "Julia": ("jl", _HASH),
    "Kotlin": ("kt kts", _SLASHES),
    "Lisp": ("el lisp scm rkt", (";",)),
    "Lua": ("lua", _DASHES),
    "Nim": ("nim", _HASH),
    "OCaml": ("ml mli", ("(*",)),
    "Objective-C": ("m mm", _SLASHES),
    "PHP": ("php", (*_SLASHES, "# ")),
    "Perl": ("pl pm", _HASH),
    "PowerShell": ("ps1 psm1", _HASH),
    "Python": ("py pyw pyi pyx", _HASH),
    "R": ("r", _HASH),
    "Ruby": ("rb rake", _HASH),
    "Rust": ("rs", _SLASHES),
    "SQL": ("sql", (*_DASHES, "/*")),
    "Scala": ("scala", _SLASHES),
    "Shell": ("sh bash zsh ksh fish", _HASH),
    "Solidity": ("sol", _SLASHES),
    "Swift": ("swift", _SLASHES),
    "Tcl": ("tcl", _HASH),
    "TypeScript": ("ts tsx mts cts", _SLASHES),
    "Visual Basic": ("vb", ("'",)),
    "Zig": ("zig", ("//",)),
}
INDENTATION_IS_SYNTAX = {"CoffeeScript", "Elm", "F#", "Haskell", "Nim", "Python"}
BY_ENDING = {ending: name for name, (endings, _) in LANGUAGES.items() for ending in endings.split()}

_INTERPRETERS = {
    "python": "Python",
    "pypy": "Python",
    "uv": "Python",
    "node": "JavaScript",
    "bun": "JavaScript",
    "deno": "TypeScript",
    "ruby": "Ruby",
    "perl": "Perl",
    "php": "PHP",
    "lua": "Lua",
    "Rscript": "R",
}


def language_of_script(head: bytes) -> str | None:
    """The language that a shebang names. Any other interpreter's script is read as shell."""
    if not head.startswith(b"#!") or head.startswith(b"#!["):  # `#![` opens a Rust attribute
        return None
    words = re.findall("[A-Za-z]+", head.partition(b"\n")[0].decode(errors="replace"))
    return next((_INTERPRETERS[word] for word in reversed(words) if word in _INTERPRETERS), "Shell")
