"""The index of a repository's history: where each line came from, and what fixes changed."""

from enum import Enum, auto


class Need(Enum):
    """How much a run needs the index."""

    NONE = auto()
    UNATTENDED = auto()  # indexing that nobody watches
    IF_READY = auto()  # it waits for nothing
    CURRENT = auto()  # it waits for indexing, so that its results repeat
    OVERHAULED = auto()  # and for a search for damage and gaps
    GATE = auto()  # it waits, and indexes in memory if the file cannot be used
