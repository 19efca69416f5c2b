"""Numbers, commits and users' own text, as every message writes them."""

import sys

SHORT_ID = 9
_CITED_CHARACTERS = 100


def printable(text: str) -> str:
    """Spells out characters that would act on a terminal, and the bytes of a name that is not UTF-8."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in valid_unicode(text))


def valid_unicode(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(probability: float) -> str:
    return "<1%" if probability < 0.005 else f"{min(probability, 0.99):.0%}"


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 3] + "..."


def cite(commit_id: str, subject: str) -> str:
    return f'{commit_id[:SHORT_ID]} "{shortened(subject, _CITED_CHARACTERS)}"'


def notify(message: str, program: str = "ccbert-hook") -> None:
    print(f"{program}: {printable(message)}", file=sys.stderr)
