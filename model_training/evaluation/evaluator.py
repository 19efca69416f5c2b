"""Measures a bundle on repositories that it was not made with."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.scoring import Scorer
from ccbert_hook.model.torch_backend import bundle_network
from model_training.corpus.build import build_corpus
from model_training.corpus.manifest import Source
from model_training.dataset import Dataset
from model_training.evaluation.given_labels import declared_labels, relabelled
from model_training.evaluation.lines import line_figures, read_buggy_lines
from model_training.evaluation.metrics import Figures
from model_training.evaluation.predictions import predict
from model_training.evaluation.run import refuse_seen, report
from model_training.labelled.commits import locate, sources_to_search
from model_training.labelled.label_file import TEST, read_commit_labels


@dataclass(frozen=True)
class Evaluator:
    bundle: Bundle
    clones: Path
    corpus: Path
    out: Path | None
    device: str
    fast: bool

    def __post_init__(self) -> None:
        if self.bundle.task:
            name = self.bundle.name
            raise CcbertError(f"{name} was fine-tuned on a label file; its figures are in that run's metrics.json.")
        self.bundle.require_calibration()

    def on_history(self, sources: Sequence[Source], declared: bool = False) -> None:
        refuse_seen(self.bundle, [source.name for source in sources])
        rows = [row for source in sources if declared for row in declared_labels(source.clone_in(self.clones))]
        data = self._mined(sources)
        self._measure(relabelled(data, rows) if declared else data)

    def on_list(self, labels: Path, lines: Path | None, given: Sequence[str]) -> None:
        rows = [row for row in read_commit_labels(labels) if row.split in ("", TEST)]
        sources = sources_to_search(rows, given, self.clones, "unseen")
        refuse_seen(self.bundle, [source.name for source in sources])
        clones = [source.clone_in(self.clones) for source in sources]
        located, _ = locate(rows, clones)
        if not located:
            raise CcbertError(f"no commit to test in {labels} was found; name the clones that hold them.")
        scorer = Scorer(self.bundle, self.device)
        of_lines = line_figures(located, read_buggy_lines(lines, clones), scorer) if lines else None
        data = relabelled(self._mined(sources), [commit.row for commit in located])
        print(
            f"Measuring {data.labelled.sum():,} of {len(rows):,} commits: those found on HEAD's history that change "
            "source, are of usual size and are over two years older than it.",
            file=sys.stderr,
        )
        self._measure(data, of_lines)

    def _mined(self, sources: Sequence[Source]) -> Dataset:
        corpus = build_corpus(sources, self.clones, self.corpus, self.bundle, keep_others=True)
        return Dataset.of(corpus, [source.name for source in sources], self.device)

    def _measure(self, data: Dataset, of_lines: Figures | None = None) -> None:
        data.require_both_labels()
        report(
            data, predict(bundle_network(self.bundle, self.device), data, self.fast), self.bundle, self.out, of_lines
        )
