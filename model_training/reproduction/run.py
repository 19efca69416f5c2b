"""Pre-trains the encoders of a scale, fine-tunes each on every set, and writes the results."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle, load_bundle
from model_training import processes
from model_training.corpus.layout import open_corpus
from model_training.corpus.manifest import Source
from model_training.evaluation.outcome import Outcome
from model_training.evaluation.statistics import MODEL
from model_training.labelled.folds import folds_of
from model_training.labelled.labelled_set import LabelledSet, load_set
from model_training.log import cost_of
from model_training.presets import PRESETS, schedule_for
from model_training.pretraining.run import pretrain
from model_training.reproduction import pictures
from model_training.reproduction.plan import ABLATIONS, BENCHMARKS, CCMLM, Scale
from model_training.reproduction.results import write_results
from model_training.tasks.experiment import Experiment, fold_folders

_UNTRAINED = "no_pretraining"


class Reproduction:
    def __init__(self, scale: Scale, corpus: Path | None, out: Path, device: str, compiled: bool) -> None:
        self._scale, self._out, self._device, self._compiled = scale, out, device, compiled
        self._corpus = open_corpus(corpus) if corpus else None
        if self._corpus:
            vocabulary = self._corpus.load_vocabulary()
            self._untrained = Bundle(self._corpus.require_preset(), self._corpus.architecture, vocabulary, {}, None, {})
        else:
            self._untrained = replace(load_bundle(), weights={})

    def encoded_sets(self, names: Sequence[str], data: Path, clones: Path) -> dict[str, LabelledSet]:
        files = {name: data / below for name in names if (below := BENCHMARKS[name].file)}
        for file in files.values():
            if not file.is_file():
                raise CcbertError(f"{file} is missing; put it there, or choose other sets with --only.")
        return {name: self._encoded(name, files.get(name), clones) for name in names}

    def run(self, sets: Mapping[str, LabelledSet]) -> None:
        folds = {name: folds_of(data, BENCHMARKS[name].task, BENCHMARKS[name].by_bug) for name, data in sets.items()}
        encoders = self._encoders()
        outcomes, costs = {}, {}
        for name, data in sets.items():
            benchmark, folder = BENCHMARKS[name], self._out / name
            if processes.is_first():
                data.report_not_found(folder)
            schedule = schedule_for(benchmark.task, self._untrained.architecture, len(data))
            scores = {}
            for kind, start in encoders.items():
                if benchmark.in_ablations or kind not in ABLATIONS:
                    experiment = Experiment(benchmark.task, data, start, schedule, self._device, self._compiled)
                    scores[kind] = experiment.held_out_scores(folds[name], folder / kind, kind == MODEL)
            if processes.is_first():
                outcomes[name] = Outcome.beside_baselines(benchmark.task, data, folds[name], scores)
                outcomes[name].write(folder)
                runs = fold_folders(folds[name], folder / MODEL)
                costs[name] = cost_of(runs)
                if name == "patches":
                    models = {"before fine-tuning": encoders[MODEL], "after fine-tuning": load_bundle(runs[0])}
                    pictures.draw_vectors(models, data, folds[name][0].test, self._device, self._out / "tsne.png")
        if processes.is_first():
            pictures.draw_curves(outcomes, self._out / "curves.png")
            print(write_results(self._origin(), outcomes, costs, self._out), end="")

    def _encoded(self, name: str, file: Path | None, clones: Path) -> LabelledSet:
        benchmark, bundle = BENCHMARKS[name], self._untrained
        limit = self._scale.limit or self._scale.limits.get(name)
        key = zlib.crc32(f"{bundle.architecture}{bundle.vocabulary.definition}".encode())
        key = zlib.crc32(str(limit).encode() + (file.read_bytes() if file else b""), key)
        path = self._out / "encoded" / f"{name}-{key:08x}.safetensors"
        if not path.exists():
            from model_training.labelled.encoding import encode_set

            source = file or Source(benchmark.repositories[0], "train").clone_in(clones)
            encode_set(benchmark.task, source, benchmark.repositories, clones, bundle, limit).save(path)
        return load_set(path)

    def _encoders(self) -> dict[str, Bundle]:
        if not self._corpus:
            return {MODEL: load_bundle(), _UNTRAINED: self._untrained}
        schedule = replace(PRESETS[self._untrained.name].pretraining, steps=self._scale.steps)
        encoders = {}
        for kind in (MODEL, *ABLATIONS):
            folder, without = self._out / "encoders" / kind, [kind.removeprefix("no_")]
            encoders[kind] = pretrain(
                self._corpus, schedule, folder, self._device, self._compiled, without, kind == CCMLM
            )
        return encoders | {_UNTRAINED: self._untrained}

    def _origin(self) -> str:
        if not self._corpus:
            return f"The encoder is the shipped `{self._untrained.name}`."
        cost = cost_of([self._out / "encoders" / MODEL])
        return f"The encoder is the `{self._untrained.name}` preset. Pre-training: {cost}."
