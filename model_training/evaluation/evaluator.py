"""Measures a bundle on repositories that it was not made with."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.process import Git
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.lineage import recognised, recognised_clone
from ccbert_hook.model.scoring import Scorer
from ccbert_hook.model.torch_backend import bundle_network
from model_training.corpus.build import build_corpus
from model_training.corpus.manifest import Source
from model_training.dataset import Dataset
from model_training.evaluation.given_labels import SAID_COSMETIC, declared_labels, relabelled, said_cosmetic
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
        clones = self._unseen_clones(sources)
        rows = [row for clone in clones if declared for row in declared_labels(clone)]
        data = self._mined(sources)
        self._measure(relabelled(data, rows) if declared else data, clones)

    def on_list(self, labels: Path, lines: Path | None, given: Sequence[str]) -> None:
        rows = [row for row in read_commit_labels(labels) if row.split in ("", TEST)]
        sources = sources_to_search(rows, given, self.clones, "unseen")
        clones = self._unseen_clones(sources)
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
        self._measure(data, clones, of_lines)

    def _unseen_clones(self, sources: Sequence[Source]) -> list[Path]:
        for source in sources:  # by its name first, which saves cloning it
            known_as = recognised(self.bundle, [source.name], ())
            known_as = known_as or recognised_clone(self.bundle, Git(source.clone_in(self.clones)))
            refuse_seen(self.bundle, source.name, known_as)
        return [source.clone_in(self.clones) for source in sources]

    def _mined(self, sources: Sequence[Source]) -> Dataset:
        corpus = build_corpus(sources, self.clones, self.corpus, self.bundle, to_evaluate=True)
        return Dataset.of(corpus, [source.name for source in sources], self.device)

    def _measure(self, data: Dataset, clones: Sequence[Path], of_lines: Figures | None = None) -> None:
        data.require_both_labels()
        data.columns[SAID_COSMETIC] = said_cosmetic(data, clones)
        report(
            data, predict(bundle_network(self.bundle, self.device), data, self.fast), self.bundle, self.out, of_lines
        )
