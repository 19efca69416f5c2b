"""How each task is fine-tuned by default. Chosen for `compact`, on data that the published figures do not score."""

from dataclasses import replace

from ccbert_hook.model.config import Architecture, Task
from model_training.presets import Schedule

_BASE = Schedule(batch_size=16, learning_rate=6e-4, warm_up=0.1, dropout=0.0, weight_decay=0.05)
_PASSES: dict[Task, int] = {"defect": 1, "patch-correctness": 4, "bug-fix": 1}
_FEWEST_EXAMPLES_SEEN = 3000  # so a small set gets more passes
_MOST_PASSES = 10


def schedule_for(task: Task, architecture: Architecture, examples: int) -> Schedule:
    passes = max(_PASSES[task], min(_FEWEST_EXAMPLES_SEEN // examples, _MOST_PASSES))
    schedule = replace(_BASE, passes=passes, validations=passes)
    if architecture.norm_first:
        return schedule
    return replace(
        schedule, learning_rate=5e-5, dropout=0.1, passes=max(passes, 3), validations=max(passes, 3)
    )  # BERT's
