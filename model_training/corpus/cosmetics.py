"""Recognises changes that cannot alter what a program does. The model is measured on leaving them alone."""

from collections.abc import Sequence

from ccbert_hook.git.change import CONTEXT, FileChange
from ccbert_hook.history.keys import net_edit
from ccbert_hook.model.encoding import EncodedHunk
from ccbert_hook.syntax.reformatting import is_only_laid_out
from ccbert_hook.syntax.substance import substance_of
from model_training.corpus.layout import COSMETICS


def cosmetic_kind(files: Sequence[FileChange], hunks: Sequence[EncodedHunk]) -> int:
    """Its place in COSMETICS, from 1, or else 0."""
    languages = {file.path: file.language for file in files}
    if not any(one.code.written or one.code.erased for one in hunks):
        # Imports, brackets and Python's indentation are not counted as written, but they do matter.
        if not all(net_edit(one.hunk, one.code, languages[one.path]).is_empty for one in hunks):
            return 0
        return 1 + COSMETICS.index("formatting" if all(map(_keeps_its_text, hunks)) else "comments")
    if any(
        part.written or part.erased for part in substance_of([one.hunk for one in hunks], [one.code for one in hunks])
    ):
        return 0
    if all(is_only_laid_out(one.hunk, one.code) for one in hunks if one.code.written):
        return 1 + COSMETICS.index("formatting")
    return 1 + COSMETICS.index("renaming")


def _keeps_its_text(encoded: EncodedHunk) -> bool:
    sides: dict[str, str] = {}
    for origin, text in encoded.hunk.lines:
        sides[origin] = sides.get(origin, "") + "".join(text.split())
    sides.pop(CONTEXT, None)
    return len({*sides.values(), *[""] * (2 - len(sides))}) == 1
