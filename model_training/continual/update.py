"""One step of REPEAT on a model's risk heads, and the test of the result."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain

import numpy as np
from sklearn.model_selection import train_test_split

from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.torch_backend import bundle_network
from model_training.batches import Indexes
from model_training.continual.adapted import Adapted
from model_training.continual.learning import Continual
from model_training.continual.methods import REPEAT
from model_training.continual.periods import Periods
from model_training.corpus.shards import encoded_whole
from model_training.dataset import Dataset
from model_training.evaluation.metrics import auc
from model_training.lineage import having_seen
from model_training.loop import for_bundle
from model_training.presets import Schedule
from model_training.tasks.calibration import fitted_calibration
from model_training.tasks.commit_risk import CommitRisk
from model_training.token_counts import token_counts

_SCHEDULE = Schedule(32, 1e-3, warm_up=0.1, dropout=0.0, steps=500, weight_decay=0.0, validations=10)
_VALIDATION_SHARE = 0.2
_MEMORY_SIZE = 200
_MARK = "+"


@dataclass(frozen=True)
class Update:
    model: Adapted
    before: float  # these are AUCs on the test period
    after: float
    lines_added: float

    @property
    def is_better(self) -> bool:
        return self.after > max(self.before, 0.5)


def updated(previous: Adapted, periods: Periods, device: str) -> Update:
    bundle, parts = previous.bundle, [*periods, *previous.memory]
    examples = list(chain.from_iterable(parts))
    learning, test, *memory = np.split(np.arange(len(examples)), np.cumsum(list(map(len, parts[:-1]))))
    data = Dataset.of_shard(encoded_whole(examples, bundle), bundle.architecture, device)
    learner = CommitRisk(data, bundle)
    counts = token_counts(data.windows, data["window.change"], len(examples))
    training, validation = train_test_split(
        learning, test_size=_VALIDATION_SHARE, stratify=learner.labels[learning], random_state=0
    )
    continual = Continual(learner, counts, bundle.architecture, REPEAT, _SCHEDULE, _MEMORY_SIZE)
    heads = continual.learn(learner.bundle_heads(), memory, training, validation)

    newest = periods.learning[-1]
    name = f"{bundle.name.partition(_MARK)[0]}{_MARK}{datetime.fromtimestamp(newest.time, UTC):%Y-%m-%d}"
    trained = replace(bundle, name=name, weights=bundle.weights | for_bundle(heads, learner.head_shapes))
    trained = having_seen(trained, f"the repository of {name}", "train", [one.commit for one in periods.learning])
    trained = _calibrated(trained, learner, data, learning)
    kept = [[examples[number] for number in exemplars] for exemplars in continual.remember(heads, memory, training)]
    scores = (*(learner.risks(one, test) for one in (bundle, trained)), data.lines_added[test])
    return Update(Adapted(trained, newest.commit, kept), *(auc(learner.labels[test], one) for one in scores))


def _calibrated(bundle: Bundle, learner: CommitRisk, data: Dataset, commits: Indexes) -> Bundle:
    unfix, among = bundle.require_calibration().unfix, data.subset(np.isin(np.arange(len(learner.labels)), commits))
    hazards = learner.hazards(bundle_network(bundle, data.windows.device), commits)
    without, with_history = (fitted_calibration(among, of_head, unfix) for of_head in hazards)
    return replace(bundle, calibration=without, history_calibration=with_history)
