"""What is run, and how large."""

from dataclasses import dataclass, field

from ccbert_hook.model.config import Task
from model_training.presets import OBJECTIVE_NAMES


@dataclass(frozen=True)
class Benchmark:
    title: str
    task: Task
    file: str | None  # under --data; None when the one repository's trailers give the labels
    credit: str
    repositories: tuple[str, ...] = ()
    by_bug: bool = False
    in_ablations: bool = True


@dataclass(frozen=True)
class Scale:
    preset: str | None  # the one meant to be pre-trained; None takes the shipped encoder, and runs no ablations
    steps: int | None = None
    limit: int | None = None  # rows of each set
    limits: dict[str, int] = field(default_factory=dict)  # or of one


_LAPREDICT = "Labels: Zeng, Zhang, Zhang and Zhang, ISSTA 2021."
_TIAN = "Patches: Tian et al., ASE 2020, labelled by Liu et al. and Xiong et al., with Defects4J's own."
_PLATFORM_PARTS = ("", ".common", ".releng", ".releng.aggregator", ".swt", ".text", ".ua", ".ui")

BENCHMARKS = {
    "jdt": Benchmark(
        "JDT",
        "defect",
        "jit-lapredict/jdt.csv",
        _LAPREDICT,
        tuple(f"eclipse-jdt/eclipse.jdt.{part}" for part in ("core", "debug", "ui")),
    ),
    "platform": Benchmark(
        "Platform",
        "defect",
        "jit-lapredict/platform.csv",
        _LAPREDICT,
        tuple(f"eclipse-platform/eclipse.platform{part}" for part in _PLATFORM_PARTS),
    ),
    "gerrit": Benchmark(
        "Gerrit",
        "defect",
        "jit-lapredict/gerrit.csv",
        _LAPREDICT,
        ("qtqa/gerrit", "GerritCodeReview/gerrit-ci-scripts", "GerritCodeReview/git-repo"),
    ),
    "jit-defects4j": Benchmark(
        "JIT-Defects4J",
        "defect",
        "jit-defects4j/commits.csv",
        "Labels: Ni et al., FSE 2022, from Herbold et al.'s LLTC4J.",
        in_ablations=False,
    ),
    "patches": Benchmark("Patch correctness", "patch-correctness", "patch-correctness/tian1000.jsonl", _TIAN),
    "patches-by-bug": Benchmark(
        "Patch correctness, folds by bug",
        "patch-correctness",
        "patch-correctness/tian1000.jsonl",
        _TIAN,
        by_bug=True,
        in_ablations=False,
    ),
    "dpdk": Benchmark(
        "Bug-fixing commits in DPDK",
        "bug-fix",
        None,
        "Labels: the authors' `Cc: stable@dpdk.org` trailers. This is not the Linux data of the paper's Table III.",
        ("DPDK/dpdk",),
    ),
}
TASK_1 = ("jdt", "platform", "gerrit")
CCMLM = "ccmlm"
ABLATIONS = (*(f"no_{name}" for name in OBJECTIVE_NAMES), CCMLM)

SCALES = {
    "toy": Scale("tiny", steps=100, limit=200),
    "cpu": Scale(None, limits={"dpdk": 12_000}),
    "gpu": Scale("paper", steps=20_000),
    "paper": Scale("paper", steps=500_000),
}
