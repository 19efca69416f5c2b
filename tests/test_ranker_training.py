"""`ccbert-train slips`, on toy repositories."""

import json

import numpy as np
from conftest import Folder
from histories import import_commits
from sklearn.ensemble import HistGradientBoostingClassifier
from slipping import CASES

from ccbert_hook.model.bundle import load_bundle
from model_training.slips.fitting import Forest, exported


def toy_history(path):
    """Each case twice, without its slip."""
    commits = [(0, "Start", {"README.md": "Hello\n"})]
    for round in range(2):
        for kind, case in CASES.items():
            commits += [
                (1, kind, {f"{kind}{round}/{name}": text for name, text in files.items()}) for files in case[:2]
            ]
    return import_commits(path, commits)


def test_exported_trees_score_as_the_fitted_ones():
    rows = np.random.default_rng(0).integers(0, 9, (500, 4)).astype(np.float32)
    model = HistGradientBoostingClassifier(max_iter=20).fit(rows, rows[:, 0] * rows[:, 2] > rows[:, 1] + 9)
    ranker = exported(list("kabc"), [Forest(0, np.arange(1, 5), model)], np.zeros(1, dtype=np.float16))
    assert np.allclose(ranker.of_rows(np.insert(rows, 0, 1, axis=1)), model.decision_function(rows), atol=1e-5)
    assert np.isneginf(ranker.of_rows(np.insert(rows, 0, 0, axis=1))).all()


def test_train_gives_a_bundle_with_a_new_ranker_and_resumes(tmp_path):
    roles = {"a": "train", "b": "train", "c": "validation", "d": "validation"}
    clones = [toy_history(tmp_path / name) for name in roles]
    work = Folder(tmp_path)
    work.write({"repos.csv": "repo,role\n" + "".join(f"{name},{role}\n" for name, role in roles.items())})
    command = ("ccbert-train", "slips", "train", "--repos=repos.csv", "--out=run", "--trees=10")
    report = work.run(*command, check=True).stdout
    figures = json.loads((tmp_path / "run/figures.json").read_text())
    assert figures["trials"]["train"]["swapped-arguments"] > 0
    assert figures["ranker"]["false_alarms"] <= 0.04
    assert "with CCBERT's scores" in report
    ranker = load_bundle(tmp_path / "run/bundle").ranker
    assert len(ranker.roots) == 10 * len(set(ranker.gates))
    assert not any((clone.path / ".git/ccbert").exists() for clone in clones)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("run/candidates*/*/*.npz")}
    assert work.run(*command, check=True).stdout == report
    assert [path.stat().st_mtime_ns for path in written] == list(written.values()) != []

    work.write({"repos.csv": "repo,role\na,train\n"})
    assert "no repository has the role `validation`" in work.run(*command).stderr


def test_measure_counts_what_is_named(repo, tmp_path):
    case = CASES["swapped-arguments"]
    repo.commit(case.before)
    row = {"repo": str(repo.path), "commit": repo.commit(case.after), "path": case.path}
    rows = [
        row | {"kind": "swap", "right": case.right, "wrong": case.wrong},
        row | {"kind": "unseen", "right": "thumbnail_size", "wrong": "icon_size"},
    ]
    work = Folder(tmp_path)
    work.write({"cases.jsonl": "\n".join(map(json.dumps, rows))})
    work.run("ccbert-train", "slips", "measure", "cases.jsonl", "--out=out", check=True)
    figures = json.loads((tmp_path / "out/figures.json").read_text())["figures"]
    counts = {name: (figures[name]["hook"], figures[name]["of"]) for name in ("swap", "unseen", "Python")}
    assert counts == {"swap": (1, 1), "unseen": (0, 1), "Python": (1, 2)}
    assert (figures["real commits with a finding"]["hook"], figures["real commits with a finding"]["of"]) == (0, 2)
    assert repo.git("count-objects").startswith("6 objects")

    work.write({"cases.jsonl": json.dumps(rows[0] | {"right": "height"})})
    assert "must occur once" in work.run("ccbert-train", "slips", "measure", "cases.jsonl", "--out=out").stderr
