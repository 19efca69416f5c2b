"""Lines of code as token ids."""

from collections.abc import Iterable
from functools import cached_property

from tokenizers import Tokenizer

# RoBERTa numbers its special tokens alike, so both presets share these ids.
MASK, PAD, NULL = 0, 1, 2
SPECIAL_TOKENS = ("<mask>", "<pad>", "<null>")
_CACHED_LINES = 200_000


def as_model_text(line: str) -> str:
    """The line break leads, so that it shares a token with the indentation."""
    return "\n" + line.rstrip()


class Vocabulary:
    def __init__(self, definition: str) -> None:
        self.definition = definition
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.encode_special_tokens = True  # `<mask>` in someone's code is text
        self._ids_by_line: dict[str, list[int]] = {}

    @property
    def size(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    @cached_property
    def pieces(self) -> dict[int, str]:
        """By id. Each has one character for each byte that it stands for."""
        return {token: piece for piece, token in self._tokenizer.get_vocab().items()}

    def encode(self, lines: Iterable[str]) -> list[list[int]]:
        known = self._ids_by_line
        if len(known) > _CACHED_LINES:
            known.clear()
        lines = list(lines)
        if unknown := list({line for line in lines if line not in known}):
            texts = [as_model_text(line) for line in unknown]
            encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
            known.update(zip(unknown, (encoding.ids for encoding in encodings), strict=True))
        return [known[line] for line in lines]
