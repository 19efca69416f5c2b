"""The network's sizes, and the default schedule of each kind of training."""

from dataclasses import dataclass, replace

from ccbert_hook.model.config import Architecture, Task

OBJECTIVE_NAMES = {"mup": "masked_unit", "mnp": "masked_new", "mop": "masked_old", "mep": "masked_edit"}
# Chosen for `compact`. Labels on commits are noisy, and a second pass starts to memorise them.
_PASSES_RATE_DROPOUT: dict[Task, tuple[int, float, float]] = {
    "defect": (1, 4e-4, 0.0),
    "patch-correctness": (4, 6e-4, 0.15),
    "bug-fix": (1, 6e-4, 0.0),
}
_FEWEST_EXAMPLES_SEEN = 3000  # so a small set gets more passes
_MOST_PASSES = 10


@dataclass(frozen=True)
class Schedule:
    """A run lasts `minutes`, or else `steps`, or else `passes` over the data. The learning rate falls to zero."""

    batch_size: int
    learning_rate: float
    warm_up: float  # share of the run
    dropout: float
    minutes: float | None = None
    steps: int | None = None
    passes: int = 2
    weight_decay: float = 0.01
    validations: int = 6
    seed: int = 0


@dataclass(frozen=True)
class Preset:
    architecture: Architecture
    pretraining: Schedule
    shared_pass: bool  # one forward pass serves the four objectives
    vocabulary_from: str | None = None  # a Hugging Face model; otherwise one is trained on the corpus


_COMPACT = Preset(
    Architecture(
        vocabulary_size=8192,
        width=256,
        layers=4,
        heads=4,
        feed_forward=1024,
        max_units=192,
        context_units=24,
        alignment="levenshtein",
        project_old=True,
        norm_first=True,
        reads_surroundings=True,
    ),
    Schedule(steps=27_000, batch_size=768, learning_rate=2e-3, warm_up=0.03, dropout=0.0, weight_decay=0.05),
    shared_pass=True,
)
PRESETS = {
    "compact": _COMPACT,
    "paper": Preset(
        Architecture(
            vocabulary_size=50265,
            width=512,
            layers=4,
            heads=8,
            feed_forward=2048,
            max_units=256,
            context_units=256,
            alignment="paper",
            project_old=False,
            norm_first=False,
        ),
        Schedule(steps=500_000, batch_size=64, learning_rate=3e-4, warm_up=0.02, dropout=0.1),
        shared_pass=False,
        vocabulary_from="FacebookAI/roberta-base",
    ),
    "tiny": Preset(
        replace(_COMPACT.architecture, vocabulary_size=512, width=32, layers=1, heads=2, feed_forward=64),
        replace(_COMPACT.pretraining, steps=200, batch_size=16),
        shared_pass=True,
    ),
}


def further(pretraining: Schedule) -> Schedule:
    """For an encoder that has been pre-trained before."""
    steps, rate = pretraining.steps and pretraining.steps * 2 // 3, 0.6 * pretraining.learning_rate
    return replace(pretraining, steps=steps, learning_rate=rate, validations=12)


@dataclass(frozen=True)
class Budget:
    preset: str | None  # to pre-train, unless an encoder is given; a CPU only fine-tunes
    finetuning: Schedule


# Labels are noisy: after about two passes the encoder memorises them, and validation figures fall.
DEFECT_SCHEDULE = Schedule(passes=2, batch_size=256, learning_rate=4e-4, warm_up=0.05, dropout=0.1, weight_decay=0.05)
# For risk heads that start from nothing, over an encoder that stays as it is.
HEADS_SCHEDULE = Schedule(passes=4, batch_size=64, learning_rate=1e-3, warm_up=0.1, dropout=0.0, weight_decay=0.05)
BUDGETS = {
    "cpu": Budget(None, replace(DEFECT_SCHEDULE, passes=1, batch_size=64, learning_rate=1.5e-4, dropout=0.0)),
    "gpu": Budget("compact", DEFECT_SCHEDULE),
}


def schedule_for(task: Task, architecture: Architecture, examples: int) -> Schedule:
    passes, learning_rate, dropout = _PASSES_RATE_DROPOUT[task]
    if not architecture.norm_first:  # BERT's layers get BERT's usual settings
        passes, learning_rate, dropout = max(passes, 3), 5e-5, 0.1
    passes = max(passes, min(_FEWEST_EXAMPLES_SEEN // examples, _MOST_PASSES))
    return Schedule(
        16, learning_rate, warm_up=0.1, dropout=dropout, passes=passes, weight_decay=0.05, validations=passes
    )
