"""A picture of a run's validation figures."""

from pathlib import Path

from matplotlib.figure import Figure

from model_training.log import rows_of

_PREFIX = "validation_"
_COLUMNS = 4


def draw_validation_curve(run: Path) -> None:
    rows = [row for row in rows_of(run) if f"{_PREFIX}score" in row]
    names = [name for name in rows[-1] if name.startswith(_PREFIX) and name != f"{_PREFIX}score"]
    height = -(-len(names) // _COLUMNS)
    figure = Figure(figsize=(11, 2.4 * height), layout="constrained")
    for place, name in enumerate(names, start=1):
        axes = figure.add_subplot(height, _COLUMNS, place, title=name.removeprefix(_PREFIX).replace("_", " "))
        axes.plot([row["units"] / 1e6 for row in rows], [row[name] for row in rows], marker=".")
    figure.supxlabel("millions of units trained on; all but `slips found` are losses", fontsize="medium")
    figure.savefig(run / "validation.png", dpi=80)
