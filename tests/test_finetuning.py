"""The three tasks, from label files to bundles in use, and `reproduce` at toy size."""

import csv
import json
import random

import numpy as np
import pytest
from conftest import Folder, isolated_git
from toy_data import CALLS, import_history, patch_calling, train, train_in_two_processes

from ccbert_hook.api import Model
from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import load_bundle
from model_training.evaluation.statistics import compare

QUICKLY = "--init encoder --learning-rate 2e-3 --batch-size 8"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def metrics_of(path):
    return json.loads((path / "metrics.json").read_text())


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A toy encoder, a history whose `hazard` commits are marked for stable, and patches of which those are wrong."""
    work = Folder(tmp_path_factory.mktemp("finetuning"))
    calls = random.Random(0).choices(CALLS, weights=(2, 1, 1, 1), k=200)
    history = [
        (day, "Change" + "\n\nCc: stable@example.org" * (call == "hazard"), f"item = {call}({day})\n")
        for day, call in enumerate(calls)
    ]
    patches = [
        {"id": f"p{n}", "diff": patch_calling(call, n), "label": int(call != "hazard"), "bug": f"b{n % 9}"}
        | {"tool": "developer" if call == "update" else "repairer"}
        for n, call in enumerate(calls[:100])
    ]
    with isolated_git(work.path):
        commits = import_history(work.path / "clones/DPDK/dpdk", history).git("rev-list", "--reverse", "HEAD").split()
        labels = "".join(
            f"{commit[:10]},{int(call == 'hazard')}\n" for commit, call in zip(commits, calls, strict=True)
        )
        work.write(
            {
                "labels.csv": f"commit,label\n{labels}0123456789,1\n",
                "sets/patch-correctness/tian1000.jsonl": "".join(json.dumps(row) + "\n" for row in patches),
                "wrong.diff": patch_calling("hazard", 500),
                "right.diff": patch_calling("render", 500),
            }
        )
        train(work, "corpus clones/DPDK/dpdk --out corpus --preset tiny")
        train(work, "pretrain --data corpus --out encoder --steps 30")
    return work


def test_defect_labels_give_a_bundle_for_the_hook(work):
    command = f"finetune defect --data labels.csv --repo clones/DPDK/dpdk --out defect {QUICKLY}"
    done = train(work, command)
    assert "1 of 201 could not be found or read: 0123456789" in done.stderr
    assert "lines added" in done.stdout
    metrics = metrics_of(work.path / "defect")
    assert metrics["not_found"] == ["0123456789"]
    assert metrics["scorers"]["model"]["auc"] > 0.95 > metrics["scorers"]["lines_added"]["auc"]

    rows = rows_of(work.path / "defect/predictions.csv")
    clone = Folder(work.path / "clones/DPDK/dpdk")
    by_hook = clone.changes("scan", "HEAD~40..HEAD", "--model", work.path / "defect")[::-1]
    assert [row["id"] for row in rows] == [change["id"] for change in by_hook]
    risks = [change["risk"] for change in by_hook]
    np.testing.assert_allclose([float(row["score"]) for row in rows], risks, atol=0.02)  # the former in bfloat16
    by_python = dict(Model(work.path / "defect").score_commits("HEAD~40..HEAD", clone.path))
    assert by_python == {change["id"]: change["risk"] for change in by_hook}
    report = clone.ccbert("scan", "HEAD~99..HEAD", "--verbose", "--model", work.path / "defect", check=True).stdout
    assert "which the model rates at" in report

    assert "Training" not in train(work, command).stderr
    assert "other settings" in train(work, f"{command} --seed 1", check=False).stderr
    assert "other settings" in train(work, "pretrain --data corpus --out defect", check=False).stderr


def test_patch_correctness_is_scored_out_of_fold_and_used_on_new_patches(work):
    train(work, f"finetune patch-correctness --data sets/patch-correctness/tian1000.jsonl --out patches {QUICKLY}")
    assert [row["id"] for row in rows_of(work.path / "patches/predictions.csv")] == [f"p{n}" for n in range(100)]
    metrics = metrics_of(work.path / "patches")
    assert metrics["scorers"]["model"]["auc"] > 0.95 > metrics["scorers"]["developer_rule"]["auc"]
    assert metrics["tool_made"]["model"]["auc"] > 0.95

    work.write({"bare/torch.py": "raise ImportError\n"})
    printed = train(work, "predict --model patches wrong.diff right.diff", env={"PYTHONPATH": "bare"}).stdout
    wrong, right = (float(row["score"]) for row in csv.DictReader(printed.splitlines()))
    assert wrong < 0.5 < right
    assert Model(work.path / "patches").score(patch_calling("render", 500, "tests/Foojava")) == right
    refused = work.ccbert("patch", "right.diff", "--model", "patches")
    assert refused.returncode == 2
    assert "ccbert-train predict" in refused.stderr


def test_bug_fixes_are_learnt_from_a_clone_in_two_processes(work):
    train_in_two_processes(work, f"finetune bug-fix --data clones/DPDK/dpdk --out fixes {QUICKLY} --passes 8")
    assert metrics_of(work.path / "fixes")["scorers"]["model"]["auc"] > 0.9
    assert (work.path / "fixes/log.jsonl").read_text().count("validation_score") == 8
    assert "2 x" in (work.path / "fixes/log.jsonl").read_text()
    printed = train(work, "predict --model fixes --repo clones/DPDK/dpdk --commits HEAD~3..HEAD").stdout
    assert len(printed.splitlines()) == 4


def test_two_processes_learn_what_one_does(work):
    arguments = f"finetune defect --data labels.csv --repo clones/DPDK/dpdk {QUICKLY} --steps 5 --batch-size 10 --out"
    train(work, f"{arguments} one")
    train_in_two_processes(work, f"{arguments} two")
    start, one, two = (
        load_bundle(work.path / name).weights["0.feed.in.weight"].astype(float) for name in ("encoder", "one", "two")
    )
    assert np.linalg.norm(two - one) < 0.15 * np.linalg.norm(one - start)


def test_reproduce_writes_tables_ablations_and_pictures(work):
    command = "reproduce --data sets --out all --scale toy --corpus corpus --clones clones --steps 6 --limit 30"
    command += " --only patches --only dpdk"
    train(work, f"{command} --encode-only")
    work.write({"no-git/pygit2.py": "raise ImportError\n"})
    tables = train(work, command, env={"PYTHONPATH": "no-git"}).stdout
    assert tables == (work.path / "all/tables.md").read_text()
    assert "| *paper:* CCBERT | 88.4 | 81.0 | 80.0 |" in tables
    ablations = {row.split(" | ")[0]: row for row in tables.partition("## Ablations")[2].splitlines()}
    assert "not measured" in ablations["| Task 1 AUC"]
    assert "not measured" not in ablations["| Task 2 F1"] + ablations["| Task 3 F1"]
    scores = [path.read_text().partition('"scores"')[2] for path in work.path.glob("all/patches/*/fold-1/scores.json")]
    assert len(set(scores)) == 7  # the full model, five ablations and no pre-training
    for picture in ("curves.png", "tsne.png"):
        assert (work.path / "all" / picture).read_bytes().startswith(b"\x89PNG")

    assert "jdt.csv is missing" in train(work, "reproduce --data sets --out all", check=False).stderr


def test_shipped_model_gives_scores_and_vectors_in_python(tmp_path):
    model, diff = Model(), patch_calling("open")
    Folder(tmp_path).write({"a.diff": diff})
    # Here OpenBLAS has its threads, which on some CPUs change the order of its sums.
    assert model.score(diff) == pytest.approx(Folder(tmp_path).changes("patch", "a.diff")[0]["risk"], rel=1e-5)
    assert model.score(patch_calling("open", path="README.md")) is None
    vector = model.vector(diff)
    assert vector.shape == (256,)
    assert (vector == model.vector(diff[diff.index("@@") :])).all()
    near, far = model.vector(patch_calling("open", 1)), model.vector("@@ -1 +1 @@\n-# Title\n+# Heading\n")
    assert np.linalg.norm(vector - near) < np.linalg.norm(vector - far) / 2
    with pytest.raises(CcbertError, match="no unified diff"):
        model.vector("text")


def test_comparison_tells_a_real_lead_from_chance():
    random = np.random.default_rng(0)
    labels = random.random(2000) < 0.3
    noisy = {
        name: labels * signal + random.normal(size=2000) for name, signal in (("model", 1), ("twin", 1), ("weak", 0.3))
    }
    figures = compare([(labels, noisy)])
    assert figures["model"]["auc_low"] < 0.760 < figures["model"]["auc_high"]  # the true AUC for this signal
    assert figures["model"]["auc_high"] - figures["model"]["auc_low"] == pytest.approx(0.045, abs=0.01)
    assert figures["weak"]["lead_low"] > 0
    assert figures["weak"]["wilcoxon_p"] < 0.001
    assert figures["twin"]["lead_low"] < 0 < figures["twin"]["lead_high"]
    assert figures["twin"]["wilcoxon_p"] > 0.05
