"""The tables, as Markdown beside the paper's figures and as JSON."""

from collections.abc import Mapping
from pathlib import Path

from ccbert_hook.model.config import Task
from model_training.evaluation.metrics import Figures
from model_training.evaluation.outcome import Outcome, in_points, table_of
from model_training.evaluation.statistics import MODEL, compare
from model_training.outputs import markdown_table, write_json
from model_training.reproduction.plan import ABLATIONS, BENCHMARKS, CCMLM, TASK_1
from model_training.reproduction.published import ABLATION_RESULTS, RESULTS

_Compared = Mapping[str, Figures]
_LEGEND = (
    "Figures are percentages, with 95% bootstrap intervals. CCBERT's lead is in points of AUC, and p is from "
    "Wilcoxon's signed-rank test. Rows marked *paper* are from Zhou et al., ICSME 2023."
)


def write_results(origin: str, outcomes: Mapping[str, Outcome], costs: Mapping[str, str], out: Path) -> str:
    figures: dict[str, _Compared] = {}
    blocks = ["# Results", f"{origin} {_LEGEND}"]
    if set(TASK_1) <= outcomes.keys():
        figures["task-1"] = compare([outcomes[name].everything for name in TASK_1])
        blocks += ["## Mean of JDT, Platform and Gerrit", _table("task-1", "defect", figures["task-1"])]
    for name, outcome in outcomes.items():
        figures[name] = outcome.figures
        missing = len(outcome.data.listing.not_found)
        blocks += [
            f"## {BENCHMARKS[name].title}",
            f"{len(outcome.data):,} examples, {len(outcome.scored):,} scored; {missing:,} more not found. "
            f"Fine-tuning: {costs[name]}. {BENCHMARKS[name].credit}",
            _table(name, outcome.task, outcome.figures),
        ]
        if tool_made := outcome.tool_made_figures:
            figures[f"{name}-tool-made"] = tool_made
            blocks += ["The same scores, on the patches that tools made:", _table("", outcome.task, tool_made)]
    blocks += ["## Ablations", _ablation_table(figures)]
    write_json(out / "metrics.json", figures)
    text = "\n\n".join(blocks) + "\n"
    (out / "tables.md").write_text(text, encoding="utf-8")
    return text


def _table(name: str, task: Task, compared: _Compared) -> str:
    rows = table_of(task, {scorer: own for scorer, own in compared.items() if scorer not in ABLATIONS})
    for method, published in RESULTS.get(name, {}).items():
        rows.append([f"*paper:* {method}", *("-" if value is None else str(value) for value in published)])
    return markdown_table(rows)


def _ablation_table(figures: Mapping[str, _Compared]) -> str:
    titles = [kind.upper() if kind == CCMLM else f"no {kind.removeprefix('no_').upper()}" for kind in ABLATIONS]
    rows = [["", "lines added", "full", *titles]]
    for name, (title, measure, published) in ABLATION_RESULTS.items():
        compared = figures.get(name, {})
        kinds = ("lines_added", MODEL, *ABLATIONS)
        rows.append(
            [title, *(in_points(compared[kind][measure]) if kind in compared else "not measured" for kind in kinds)]
        )
        rows.append(["*paper*", "", *map(str, published)])
    return markdown_table(rows)
