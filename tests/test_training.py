"""The path from repositories to a bundle that the hook can use, at toy size."""

import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import Folder, isolated_git
from toy_data import ONE_THREAD, train, train_in_two_processes, write_history

from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.vocabulary import MASK
from model_training.corpus.layout import open_corpus
from model_training.corpus.manifest import read_manifest
from model_training.dataset import Dataset
from model_training.evaluation.given_labels import declared_labels, said_cosmetic
from model_training.evaluation.metrics import same_size_auc
from model_training.presets import PRESETS
from model_training.pretraining import objectives
from model_training.pretraining.run import Pretraining

ROLES = {"toy/one": "train", "toy/two": "validation", "toy/three": "unseen"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    work = Folder(tmp_path_factory.mktemp("training"))
    with isolated_git(work.path):
        for name in ROLES:
            write_history(work.path / "clones" / name, name)
        work.write({"repos.csv": "repo,role\n" + "".join(f"{name},{role}\n" for name, role in ROLES.items())})
        train(work, "corpus --repos repos.csv --clones clones --out data --preset tiny")
        # Training must run on a host that has none of the git reader's libraries.
        work.write({f"bare/{name}.py": "raise ImportError\n" for name in ("pygit2", "rapidfuzz")})
        for command in (
            "pretrain --data data --out encoder --steps 120",
            "finetune defect --data data --init encoder --out model --steps 1000 --batch-size 16 --learning-rate 2e-3",
        ):
            train(work, command, env={"PYTHONPATH": "bare"})
    return work


def log_of(run):
    return [json.loads(row) for row in (run / "log.jsonl").read_text().splitlines()]


def test_pretraining_learns_every_objective(trained):
    first, *_, last = log_of(trained.path / "encoder")
    for objective in objectives.PAPER_OBJECTIVES:
        assert last[f"validation_{objective}"] < 0.9 * first[f"validation_{objective}"]


def test_evaluation_shows_what_the_code_adds_and_matches_the_hook(trained):
    arguments = "evaluate --repos repos.csv --clones clones --data data --model model --out figures"
    assert "lines added" in train(trained, arguments).stdout
    mean = json.loads((trained.path / "figures/metrics.json").read_text())["mean"]
    assert mean["commit_auc.lines_added"] == 0.5
    assert mean["commit_auc.model"] > 0.95 > mean["commit_auc.size_alone"]

    clone = Folder(trained.path / "clones/toy/three")
    changes = clone.changes("scan", "HEAD~999..HEAD", "--model", trained.path / "model")
    by_hook = {change["id"][:12]: change["risk"] for change in changes}
    rows = list(csv.DictReader((trained.path / "figures/predictions.csv").read_text().splitlines()))
    assert len(rows) == len(changes) - 1
    np.testing.assert_allclose([float(row["score"]) for row in rows], [by_hook[row["id"]] for row in rows], atol=1e-4)


def test_evaluation_takes_labels_and_lines_from_files(trained):
    clone = Folder(trained.path / "clones/toy/three")
    rows, lines = ["repo,commit,label,split"], ["commit,file,lines"]
    for place, commit in enumerate(clone.git("rev-list", "--reverse", "--grep=Add an item", "HEAD").split()):
        calls_hazard = "hazard" in clone.git("show", f"{commit}:app.py")
        rows.append(f"toy/three,{commit[:10]},{int(not calls_hazard)},{'test' if place >= 50 else 'train'}")
        lines.append(f"{commit[:8]},app.py,{place + 1}")
    trained.write({"opposite.csv": "\n".join(rows), "lines.csv": "\n".join(lines)})
    arguments = "evaluate --labels opposite.csv --lines lines.csv --clones clones --data data --model model --out given"
    assert "Top-5 line accuracy in 100 commits: model 100.0%" in train(trained, arguments).stdout
    mean = json.loads((trained.path / "given/metrics.json").read_text())["mean"]
    assert (mean["commits"], mean["hunk_auc.model"]) == (100, None)
    assert mean["commit_auc.model"] < 0.05


def test_declared_labels_start_at_the_first_trailer(repo):
    early, _ = repo.commit({"a.py": "a = 1\n"}), repo.commit({"a.py": "a = 2\n"})
    first = repo.commit({"a.py": "a = 3\n"}, f"Mend\n\nFixes: {early[:12]}")
    second = repo.commit({"a.py": "a = 4\n"}, f'Mend again\n\nFixes: {first[:9].upper()} ("Mend")')
    assert [(row.id, row.label) for row in declared_labels(repo.path)] == [(first, True), (second, False)]


@pytest.mark.parametrize("budget", ["cpu --init encoder", "gpu"])
def test_rebuild_makes_a_bundle_and_its_figures(trained, budget):
    out = trained.path / f"rebuilt-{budget[:3]}"
    train(trained, f"rebuild --budget {budget} --data data --steps 3 --out {out.name}", env={"PYTHONPATH": "bare"})
    assert load_bundle(out / "bundle").history_calibration
    assert (out / "encoder").exists() == (budget == "gpu")
    assert list(json.loads((out / "metrics.json").read_text())["repositories"]) == ["toy/three"]


def test_finetuning_starts_from_the_shipped_encoder(trained):
    shutil.copytree(trained.path / "data/mined", trained.path / "ours/mined")
    refused = train(trained, "finetune defect --data data --out unused", check=False)
    assert refused.returncode == 2
    assert "another model" in refused.stderr
    train(trained, "corpus --repos repos.csv --clones clones --out ours")
    train(trained, "finetune defect --data ours --out tuned --steps 1 --batch-size 4")
    config = json.loads((trained.path / "tuned/config.json").read_text())
    assert config["architecture"]["reads_surroundings"]
    train(trained, "evaluate --repos repos.csv --clones clones --data ours")  # which leaves the shards to train on
    assert Dataset.of_role(open_corpus(trained.path / "ours"), "train", "cpu")["unit.usage"].any()
    assert config["architecture"]["width"] == PRESETS["compact"].architecture.width
    assert {"curl/curl", "toy/one"} <= config["seen"].keys()
    assert "toy/three" not in config["seen"]


def test_corpus_follows_its_list_and_its_clones(trained, tmp_path):
    work = Folder(shutil.copytree(trained.path, tmp_path / "copy"))
    work.write({"repos.csv": "repo,role\ntoy/one,train\n"})
    clone = Folder(work.path / "clones/toy/one")
    clone.git("reset", "-q", "--hard", "HEAD~10")
    train(work, "corpus --repos repos.csv --clones clones --out data --preset tiny")
    corpus = open_corpus(work.path / "data")
    assert corpus.roles == {"toy/one": "train"}
    newest = Dataset.of_role(corpus, "train", "cpu")["change.time"].max()
    assert newest == int(clone.git("log", "-1", "--format=%ct"))


def test_evaluation_refuses_training_data(trained):
    done = train(trained, "evaluate clones/toy/one --model model", check=False)
    assert done.returncode == 2
    assert "was made with toy/one" in done.stderr


def test_evaluation_knows_training_data_under_any_name(trained, tmp_path):
    original = (trained.path / "clones/toy/one").as_uri()
    for name, depth in (("older", []), ("shallow", ["--depth=20"])):
        trained.git("clone", "-q", *depth, original, tmp_path / name)
        clone = Folder(tmp_path / name)
        clone.git("remote", "remove", "origin")
        clone.git("reset", "-q", "--hard", "HEAD~9" if depth else "HEAD~100")
        done = train(trained, f"evaluate {clone.path} --model model", check=False)
        assert (done.returncode, f"{name} (as toy/one)" in done.stderr) == (2, True)
        assert "flatter" in clone.ccbert("backtest", "--model", trained.path / "model", check=True).stdout


def test_validation_repository_that_is_trained_on_changes_its_role(trained):
    shutil.copytree(trained.path / "clones/toy/two", trained.path / "clones/copy/two")
    trained.write({"swapped.csv": "repo,role\ncopy/two,train\ntoy/one,validation\n"})
    train(trained, "corpus --repos swapped.csv --clones clones --out swapped --model encoder")
    train(trained, "finetune defect --data swapped --init encoder --steps 2 --out retrained")
    assert load_bundle(trained.path / "encoder").seen == {"toy/one": "train", "toy/two": "validation"}
    assert load_bundle(trained.path / "retrained").seen == dict.fromkeys(["toy/one", "toy/two", "copy/two"], "train")


def test_cosmetic_commits_are_those_that_their_authors_call_so(repo):
    subjects = ["net: fix a stale comment", "Run gofmt (#12)", "Rename size to length", "Fix the date format", "Tidy"]
    ids = [int(repo.commit({"a.py": f"x = {n}\n"}, subject)[:12], 16) for n, subject in enumerate(subjects)]
    assert said_cosmetic({"change.id": np.array(ids)}, [repo.path]).tolist() == [1, 2, 3, 0, 0]


def test_evaluation_needs_labels(repo):
    repo.commit({"a.py": "x = 1\n"})
    done = train(repo, f"evaluate {repo.path.as_uri()}", check=False)
    assert done.returncode == 2
    assert "two years of history" in done.stderr


def test_hook_refuses_an_encoder_without_heads(trained):
    done = Folder(trained.path / "clones/toy/one").ccbert("scan", "HEAD", "--model", trained.path / "encoder")
    assert done.returncode == 2
    assert "finetune defect" in done.stderr


def test_killed_run_resumes_to_the_same_bundle_and_log(trained):
    arguments = "pretrain --data data --steps 240 --dropout 0.1 --out"
    train(trained, f"{arguments} whole")
    command = [sys.executable, "-m", "model_training", *arguments.split(), "killed"]
    with subprocess.Popen(
        command, cwd=trained.path, env=os.environ | ONE_THREAD, stderr=subprocess.PIPE, text=True
    ) as run:
        run.stderr.readline(), run.stderr.readline()  # the second validation is logged, and perhaps not yet saved
        run.kill()
    assert not (trained.path / "killed/config.json").exists()
    train(trained, f"{arguments} killed")
    whole, killed = (trained.path / name for name in ("whole", "killed"))
    assert (whole / "weights.safetensors").read_bytes() == (killed / "weights.safetensors").read_bytes()
    assert [row["step"] for row in log_of(killed)] == [row["step"] for row in log_of(whole)]
    assert "other settings" in train(trained, f"{arguments} killed --without mup", check=False).stderr


def test_two_processes_make_one_calibrated_bundle(trained):
    train_in_two_processes(trained, "finetune defect --data data --init encoder --steps 6 --batch-size 16 --out two")
    assert load_bundle(trained.path / "two").calibration
    assert [row["step"] for row in log_of(trained.path / "two")] == [1, 2, 3, 4, 5, 6]


def test_two_processes_keep_a_time_budget(trained):
    train_in_two_processes(trained, "pretrain --data data --minutes 0.02 --ccmlm --out control")
    assert load_bundle(trained.path / "control").architecture.concatenated
    assert log_of(trained.path / "control")[-1]["seconds"] >= 1.2


def test_objectives_hide_disjoint_real_units(trained):
    task = Pretraining(open_corpus(trained.path / "data"), [objectives.SHARED_PASS_OBJECTIVES], 16, "cpu")
    batch, counts = task.data.windows.load(task.examples[:64])
    assert not (batch.new == MASK).any()
    units = int(batch.present.sum())
    chosen = objectives.choose_hidden(batch, objectives.SHARED_PASS_OBJECTIVES, counts)
    positions = torch.cat(list(chosen.values()))
    assert len(positions.unique()) == len(positions) == pytest.approx(units / 4, abs=4)
    assert batch.present.flatten()[positions].all()


def test_same_size_auc_gives_no_credit_for_size():
    lines = np.array([1, 1, 1, 1, 40, 40, 40, 40])
    labels = np.array([1, 0, 0, 0, 1, 1, 1, 0], dtype=bool)
    assert same_size_auc(labels, lines, lines) == 0.5
    assert same_size_auc(labels, np.array([1, 0, 0, 0, 0, 0, 0, 1]), lines) == 0.25


def test_repository_list_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "repos.csv"
    path.write_bytes(b"\xef\xbb\xbfRepo;Role\r\n\r\nhttps://example.org/a/b.git; Train\r\nc/d;timing\r\n;\r\n")
    assert [(one.name, one.role) for one in read_manifest(path)] == [("a/b", "train")]
