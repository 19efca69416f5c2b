"""Keeps users' text from acting on the terminal."""


def printable(text: str) -> str:
    """Spells out control and direction characters, and the bytes of a name that is not UTF-8."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in valid_unicode(text))


def valid_unicode(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
