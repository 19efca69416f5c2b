"""Takes each method through a stream, and tests it on every set so far after each step."""

import json
import sys
import time
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.storage import write_atomically
from model_training.batches import Indexes
from model_training.checkpoint import Weights, require_same_settings, weights_checksum
from model_training.continual.exemplars import Memory
from model_training.continual.learning import Continual
from model_training.continual.methods import METHODS, Method
from model_training.continual.streams import Material, Stream
from model_training.evaluation.metrics import auc
from model_training.presets import Schedule

_MEMORY_SHARE = 0.01  # of all the training examples
_SMALLEST_MEMORY = 10


class Run(NamedTuple):
    matrix: list[list[float]]  # a row for each step: the AUC on each set so far
    unseen: float  # the AUC after the last step
    seconds: list[float]  # of each step: its training, its penalty and its choice of exemplars


@dataclass(frozen=True)
class StreamExperiment:
    material: Material
    stream: Stream
    encoder: Bundle
    penalty: float  # for the methods that have one
    out: Path

    def run(self, name: str, schedule: Schedule) -> Run:
        """A finished run is kept, and not made again."""
        examples = np.concatenate([part for fold in self.stream.values() for part in fold])
        data = zlib.crc32(self.material.learner.labels[examples].tobytes() + self.material.lines_added.tobytes())
        method = replace(METHODS[name], penalty=self.penalty) if METHODS[name].penalty else METHODS[name]
        settings = f"{method} {schedule} on {data} from {weights_checksum(self.encoder.weights)}"
        record = self.out / f"{name}-{schedule.seed}.json"
        if not record.exists():
            print(f"Training {record.with_suffix('')}", file=sys.stderr)
            self.out.mkdir(parents=True, exist_ok=True)
            write_atomically(record, json.dumps([settings, self._measured(method, schedule)]).encode())
        stored_settings, run = json.loads(record.read_bytes())
        require_same_settings(self.out, stored_settings, settings)
        return Run(*run)

    def _measured(self, method: Method, schedule: Schedule) -> Run:
        material, folds = self.material, list(self.stream.values())
        memory_size = max(round(_MEMORY_SHARE * sum(len(fold.training) for fold in folds)), _SMALLEST_MEMORY)
        continual = Continual(
            material.learner, material.token_counts, self.encoder.architecture, method, schedule, memory_size
        )

        def tested(weights: Weights, examples: Indexes) -> float:
            return auc(material.learner.labels[examples], continual.scores(weights, examples))

        start = weights = {name: weight.detach() for name, weight in material.start(schedule.seed).items()}
        memory: Memory = []
        matrix, seconds = [], []
        for step, fold in enumerate(folds, start=1):
            started = time.perf_counter()
            weights, sets = (start, folds[:step]) if continual.method.retrains else (weights, [fold])
            training, validation, _ = map(np.concatenate, zip(*sets, strict=True))
            weights = continual.learn(weights, memory, training, validation)
            memory = continual.remember(weights, memory, training)
            seconds.append(time.perf_counter() - started)
            matrix.append([tested(weights, earlier.test) for earlier in folds[:step]])
        return Run(matrix, tested(weights, material.unseen) if len(material.unseen) else np.nan, seconds)
