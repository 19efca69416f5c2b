"""How each task is fine-tuned by default."""

from ccbert_hook.model.config import Architecture, Task
from model_training.presets import Schedule

# Chosen for `compact`. Labels on commits are noisy, and a second pass starts to memorise them.
_PASSES_RATE_DROPOUT: dict[Task, tuple[int, float, float]] = {
    "defect": (1, 4e-4, 0.0),
    "patch-correctness": (4, 6e-4, 0.15),
    "bug-fix": (1, 6e-4, 0.0),
}
_FEWEST_EXAMPLES_SEEN = 3000  # so a small set gets more passes
_MOST_PASSES = 10


def schedule_for(task: Task, architecture: Architecture, examples: int) -> Schedule:
    passes, learning_rate, dropout = _PASSES_RATE_DROPOUT[task]
    if not architecture.norm_first:  # BERT's layers get BERT's usual settings
        passes, learning_rate, dropout = max(passes, 3), 5e-5, 0.1
    passes = max(passes, min(_FEWEST_EXAMPLES_SEEN // examples, _MOST_PASSES))
    return Schedule(
        16, learning_rate, warm_up=0.1, dropout=dropout, passes=passes, weight_decay=0.05, validations=passes
    )
