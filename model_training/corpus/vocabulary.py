"""Builds a preset's byte-level BPE vocabulary."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

from ccbert_hook.model.vocabulary import SPECIAL_TOKENS, Vocabulary, as_model_text
from model_training.corpus.examples import read_examples
from model_training.presets import Preset

# Indentation is one piece, and names split at case changes and underscores, so that languages share their words.
_PIECES = r"\n[ \t]*|[ _]?[A-Z]?[a-z]+|[ _]?[A-Z]+(?![a-z])| ?[0-9]{1,3}| ?[^\sA-Za-z0-9_]+|_+|[ \t]+(?![^ \t])|\s"
_LINES_IN_ALL = 4_000_000
_LINES_PER_SHARD = 60_000
_LINES_PER_COMMIT = 40


def build_vocabulary(preset: Preset, mined: Sequence[Path]) -> Vocabulary:
    if preset.vocabulary_from:
        return Vocabulary(Tokenizer.from_pretrained(preset.vocabulary_from).to_str())
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(_PIECES), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=preset.architecture.vocabulary_size,
        special_tokens=list(SPECIAL_TOKENS),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    share = min(_LINES_PER_SHARD, _LINES_IN_ALL // max(len(mined), 1))
    lines = (line for path in mined for line in islice(_distinct_lines(path), share))
    tokenizer.train_from_iterator(lines, trainer)
    return Vocabulary(tokenizer.to_str())


def _distinct_lines(mined: Path) -> Iterator[str]:
    seen: set[str] = set()
    for example in read_examples(mined):
        texts = dict.fromkeys(line.text for file in example.files for hunk in file.hunks for line in hunk.lines)
        for text in islice((text for text in texts if text not in seen), _LINES_PER_COMMIT):
            seen.add(text)
            yield as_model_text(text)
