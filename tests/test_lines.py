"""Training on lines: their ranking, and the slips that the encoder learns to find."""

import json
import random
from contextlib import closing

import numpy as np
import pytest
import torch
from conftest import Folder, isolated_git
from histories import import_commits
from toy_data import import_history, train

from ccbert_hook.git.repository import Repository
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.vocabulary import NULL
from model_training.corpus import mining
from model_training.corpus.layout import MUTATIONS, NO_SLIP, SLIPS, open_corpus
from model_training.dataset import Dataset
from model_training.evaluation.metrics import buggy_among_top, precision_of_top
from model_training.pretraining.objectives import SHARED_PASS_OBJECTIVES, choose_hidden
from model_training.pretraining.slips import Slips

CALLS = ["update", "render", "notify", "measure", "collect"]


def write_history(path, seed):
    """Each function has eight lines. Where a short one calls `hazard`, it is fixed a day later."""
    chooser, commits = random.Random(seed), []
    for number in range(160):
        lines = [f"    result = {chooser.choice(CALLS)}(result, {chooser.randrange(100)})\n" for _ in range(6)]
        lines[chooser.randrange(6)] = f"    {'hazard' if number % 2 else 'settle'}(result)\n"
        text = "".join(["def work(result):\n", *lines, "    return result == 0\n"])
        commits.append((len(commits), "Add work", {f"work{number}.py": text}))
        if number % 2:
            commits.append((len(commits), "Fix a crash", {f"work{number}.py": text.replace("hazard", "guard")}))
    return import_commits(path, [*commits, (2000, "Years later", {"done.py": "done = True\n"})])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    work = Folder(tmp_path_factory.mktemp("lines"))
    with isolated_git(work.path):
        for name in ("one", "two"):
            write_history(work.path / "clones/toy" / name, name)
        work.write({"repos.csv": "repo,role\ntoy/one,train\ntoy/two,validation\n"})
        train(work, "corpus --repos repos.csv --clones clones --out data --preset tiny")
        train(work, "pretrain --data data --out encoder --steps 300 --learning-rate 5e-3")
        train(work, "finetune defect --data data --init encoder --out model --steps 120 --batch-size 16")
    return work


def validations(run):
    return [row for row in map(json.loads, (run / "log.jsonl").read_text().splitlines()) if "validation_score" in row]


def test_line_that_needed_a_fix_comes_first_though_it_is_short(trained):
    mean = json.loads((trained.path / "model/metrics.json").read_text())["mean"]
    assert mean["ranked_commits"] == 80
    assert mean["fixed_line_in_top_1.model"] == mean["fixed_line_in_top_1.no_encoder"] == 1
    assert mean["fixed_line_in_top_5.longest"] == 0
    clone = Folder(trained.path / "clones/toy/two")
    ((hunk,),) = (
        change["hunks"] for change in clone.changes("scan", "HEAD~3..HEAD~2", "--model", trained.path / "model")
    )
    assert "hazard" in clone.git("show", f"HEAD~2:{hunk['path']}").splitlines()[hunk["line"] - 1]


def test_planted_slip_is_stored_with_its_place_and_repair(trained):
    corpus = open_corpus(trained.path / "data")
    data, pieces = Dataset.of_role(corpus, "train", "cpu"), corpus.load_vocabulary().pieces
    windows = np.flatnonzero(data.per_window("change.mutation") == len(MUTATIONS) + SLIPS.index("wrong-condition") + 1)
    batch, counts = data.windows.load(windows)
    slips = Slips.of(data, windows, batch)
    wrong, right = batch.new.flatten()[slips.positions].tolist(), slips.repairs.tolist()
    assert len(wrong) == len(windows) > 5 and NULL not in wrong
    assert all("!" in pieces[one] and "=" in pieces[other] for one, other in zip(wrong, right, strict=True))
    hidden = torch.cat(list(choose_hidden(batch, SHARED_PASS_OBJECTIVES, counts, slips.positions).values()))
    assert not torch.isin(slips.positions, hidden).any()
    assert not data.labelled[data["window.change"][data["window.slip"] != NO_SLIP]].any()


def test_pretraining_learns_slips_and_goes_on_from_a_finished_bundle(trained):
    first, *_, last = validations(trained.path / "encoder")
    assert last["validation_slips_found"] > 0.5
    assert (trained.path / "encoder/validation.png").read_bytes().startswith(b"\x89PNG")
    train(trained, "pretrain --data data --init model --steps 1 --out further")
    assert validations(trained.path / "further")[0]["validation_masked_unit"] < first["validation_masked_unit"]
    assert load_bundle(trained.path / "further").seen == {"toy/one": "train", "toy/two": "validation"}


def mined(repo, **wanted):
    with closing(Repository(repo.path)) as repository:
        examples = mining.mine(repository, mining.Wanted(**wanted))
        return [one for one in examples if not (one.is_backwards or one.mutation)]


def test_training_repository_is_sampled_but_keeps_every_small_fix(tmp_path, monkeypatch):
    commits = [(day, "Fix a crash" if day % 2 else "Edit", f"x = f({day})\n") for day in range(40)]
    repo = import_history(tmp_path / "repo", [*commits, (2000, "Years later", "done = True\n")])
    monkeypatch.setattr(mining, "MAX_SUSPECTED_COMMITS", 6)
    monkeypatch.setattr(mining, "MAX_OTHER_COMMITS", 4)
    sampled, whole = mined(repo, role="train"), mined(repo, role="validation")
    assert (len(whole), sum(one.is_fix for one in sampled)) == (41, 20)
    assert sum(one.blamed is not None for one in sampled) <= 10
    assert sum(any(one.blamed or ()) for one in sampled) == 6


def test_top_lines_are_counted_within_each_commit():
    commit, is_buggy = np.array([7, 7, 7, 2, 2, 2]), np.array([1, 0, 0, 0, 1, 1], dtype=bool)
    assert buggy_among_top(commit, np.array([0, 8, 9, 1, 2, 3]), is_buggy, 2).tolist() == [2, 0]
    assert precision_of_top(np.arange(1000) < 500, np.zeros(1000), 0.2) == pytest.approx(0.5, abs=0.1)
