"""The hook's model on the CPU, beside an encoder of CodeBERT's shape in torch, on the same hunks."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from subprocess import check_output

from timing import Row, seconds_of

from ccbert_hook.git.change import ADDED, REMOVED, Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.labels import is_usual_size

_HUNKS, _COMMITS_SEARCHED = 300, 2000
_BATCH_SIZE, _MAX_TOKENS, _WIDTH = 8, 512, 768


def rows(source: Path) -> Iterator[Row]:
    ours = float(check_output([sys.executable, __file__, source]))  # NumPy must start as it does in the hook
    changes = _changes(source)
    work = f"CPU inference, {sum(len(file.hunks) for change in changes for file in change.files)} hunks"
    theirs = _codebert_seconds(changes)
    yield Row(work, ours, "CodeBERT's shape", theirs, 1 / 60, f"{theirs / ours:.0f} times faster")


def _changes(source: Path) -> list[Change]:
    changes, hunks = [], 0
    with closing(Repository(source)) as repository:
        for change in repository.commits(repository.git.lines("rev-list", f"-{_COMMITS_SEARCHED}", "HEAD")):
            if is_usual_size(change.files):
                changes.append(change)
                if (hunks := hunks + sum(len(file.hunks) for file in change.files)) >= _HUNKS:
                    break
    return changes


def _hook_seconds(changes: list[Change]) -> float:
    from ccbert_hook.model.devices import switch_off_library_threads

    switch_off_library_threads()
    from ccbert_hook.model.bundle import load_bundle
    from ccbert_hook.model.scoring import Scorer

    def once() -> float:
        scorer = Scorer(load_bundle(), "cpu")  # afresh, as the vocabulary remembers lines
        return seconds_of(lambda: [scorer.score(one) for one in scorer.encode(changes, len(changes)) if one.hunks])

    return sorted(once() for _ in range(3))[1]


def _codebert_seconds(changes: list[Change]) -> float:
    """It reads the old text and then the new, without indentation, in batches of like length and in float32."""
    import torch
    from tokenizers import Tokenizer

    torch.set_num_threads(os.cpu_count() or 1)
    tokenizer = Tokenizer.from_pretrained("FacebookAI/roberta-base")
    tokenizer.enable_truncation(_MAX_TOKENS)
    embed = torch.nn.Embedding(tokenizer.get_vocab_size(), _WIDTH, padding_idx=1)
    layer = torch.nn.TransformerEncoderLayer(_WIDTH, 12, 4 * _WIDTH, activation="gelu", batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, 12, enable_nested_tensor=False).eval()
    hunks = [hunk for change in changes for file in change.files for hunk in file.hunks]

    @torch.inference_mode()
    def run(count: int) -> None:
        sides = (
            [" ".join(line.text.strip() for line in hunk.lines if line.origin != other) for other in (ADDED, REMOVED)]
            for hunk in hunks[:count]
        )
        ids = sorted((torch.tensor(tokenizer.encode(old, new).ids) for old, new in sides), key=len)
        for first in range(0, len(ids), _BATCH_SIZE):
            batch = torch.nn.utils.rnn.pad_sequence(ids[first : first + _BATCH_SIZE], True, padding_value=1)
            encoder(embed(batch), src_key_padding_mask=batch == 1)

    run(1)
    return seconds_of(lambda: run(len(hunks)))


if __name__ == "__main__":
    print(_hook_seconds(_changes(Path(sys.argv[1]))))
