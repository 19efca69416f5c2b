"""REPEAT's parts, and `continual`."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import Folder
from scipy import sparse
from torch.nn.functional import binary_cross_entropy_with_logits
from toy_data import CALLS, patch_calling, train, write_history

from model_training.continual.exemplars import choose_exemplars, remembered
from model_training.continual.experiment import Run
from model_training.continual.learning import Continual
from model_training.continual.methods import METHODS, REPEAT
from model_training.continual.results import figures_of
from model_training.evaluation.metrics import auc
from model_training.presets import PRESETS, Schedule


def test_exemplars_follow_the_classes_and_clusters_and_avoid_high_losses():
    topic = np.repeat(np.arange(5), [400, 200, 200, 100, 100])
    labels, losses = np.arange(1000) % 5 == 0, np.random.default_rng(0).random(1000)
    tf_idf = sparse.csr_matrix(np.eye(5)[topic])
    chosen = choose_exemplars(tf_idf, labels, losses, 50, REPEAT, 0)
    assert (len(set(chosen)), labels[chosen].sum(), labels[chosen[:10]].sum()) == (50, 10, 2)
    assert np.bincount(topic[chosen]).tolist() == [20, 10, 10, 5, 5]
    assert losses[chosen].max() < 0.4
    assert losses[choose_exemplars(tf_idf, labels, losses, 50, METHODS["no-loss-filter"], 0)].max() > 0.8
    assert len(choose_exemplars(tf_idf[:3], labels[:3], losses[:3], 50, REPEAT, 0)) == 3


def test_memory_keeps_its_size_as_sets_arrive():
    memory = []
    for step in range(20):
        memory = remembered(memory, np.arange(12) + 100 * step, 12)
        assert sum(map(len, memory)) <= 12 and memory[-1][0] == 100 * step
        if step == 2:
            assert [one.tolist() for one in memory] == [[0, 1, 2, 3], [100, 101, 102, 103], [200, 201, 202, 203]]


class Linear:
    """Two sets of 200. The second is told by another feature, and has the first one's the wrong way round."""

    def __init__(self):
        self.labels = np.arange(400) % 2 == 0
        sign = np.where(self.labels, 1.0, -1.0)[:, None] * np.repeat([[1, 0], [-0.5, 1]], 200, axis=0)
        self.features = torch.tensor(sign + np.random.default_rng(0).normal(0, 0.3, (400, 2)), dtype=torch.float32)
        self.lengths, self.speeds = np.zeros(400, dtype=int), {}

    def losses(self, network, examples):
        logits = (self.features[examples] * network.weights["w"]).sum(dim=1)
        return {"loss": binary_cross_entropy_with_logits(logits, torch.tensor(self.labels[examples]).float())}

    def scores(self, network, examples):
        return (self.features[examples] * network.weights["w"]).sum(dim=1).sigmoid().detach().numpy()


FIRST, SECOND = np.arange(200), np.arange(200, 400)
WORDS = sparse.csr_matrix(np.repeat([[1, 1, 0], [0, 1, 1]], 200, axis=0))


def continual_with(method, words=WORDS):
    schedule = Schedule(16, 0.1, warm_up=0.1, dropout=0, passes=6, validations=1)
    return Continual(Linear(), words, PRESETS["tiny"].architecture, METHODS[method], schedule, 40)


def test_replay_and_the_penalty_each_cure_forgetting():
    on_first = {}
    for method in ("ft", "emr", "ewc", "repeat"):
        continual, weights, memory = continual_with(method), {"w": torch.zeros(2)}, []
        for examples in (FIRST, SECOND):
            weights = continual.learn(weights, memory, examples, examples)
            memory = continual.remember(weights, memory, examples)
        on_first[method] = auc(continual.learner.labels[FIRST], continual.scores(weights, FIRST))
    assert on_first.pop("ft") + 0.1 < min(on_first.values())
    assert on_first["repeat"] > 0.9


def test_fisher_is_the_mean_of_squared_gradients():
    continual = continual_with("repeat")
    expected = (0.5 * continual.learner.features[:10]).square().mean(dim=0)  # at zero, the error is a half
    assert torch.allclose(continual.fisher({"w": torch.zeros(2)}, FIRST[:10])["w"], expected)


def test_penalty_follows_how_alike_the_sets_are():
    repeat = continual_with("repeat")
    unlike = replace(repeat, token_counts=sparse.csr_matrix(np.repeat(np.eye(2), 200, axis=0)))
    assert repeat.strength(FIRST[:100], FIRST[100:]) == pytest.approx(2000)
    assert unlike.strength(SECOND, FIRST) == 0 < repeat.strength(SECOND, FIRST) < 1000
    assert continual_with("no-cosine").strength(SECOND, FIRST) == 2000


def test_forgetting_is_the_fall_from_each_sets_best():
    figures = figures_of([Run([[0.8], [0.9, 0.7], [0.6, 0.8, 0.7]], 0.5, [1, 2, 3])])
    assert (figures["auc"], figures["forgetting"]) == pytest.approx((0.7, (0.3 - 0.1) / 2))
    assert (figures["last_step_seconds"], figures["seconds"]) == (3, 6)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_streams_of_a_corpus(folder):
    for seed, name in enumerate(("one", "two", "other")):
        write_history(folder.path / name, seed)
    folder.write({"repos.csv": "repo,role\none,train\ntwo,validation\nother,unseen\n"})
    train(folder, "corpus --repos repos.csv --out corpus")
    command = "continual --data corpus --out out --seeds 2 --by project --passes 8"
    printed = train(folder, command).stdout
    (result,) = json.loads((folder.path / "out/metrics.json").read_text()).values()
    assert list(result["figures"]) == [*METHODS, "lines_added"]
    assert list(map(len, result["matrices"]["repeat"])) == [1, 2]
    assert result["figures"]["repeat"]["unseen"] > 0.8 > result["figures"]["lines_added"]["unseen"]
    assert "REPEAT's last step takes" in printed and "after step 2" in (folder.path / "out/tables.md").read_text()
    assert (folder.path / "out/continual.png").read_bytes().startswith(b"\x89PNG")

    again = train(folder, command)
    assert (again.stdout, again.stderr) == (printed, "")
    assert "only one language" in train(folder, "continual --data corpus --out out", check=False).stderr


def test_label_files_are_a_stream_for_any_task(folder):
    for name in ("a", "b", "c"):
        calls = [CALLS[number % 2] for number in range(40)]
        rows = (
            {"diff": patch_calling(call, n + ord(name)), "label": int(call != "hazard")} for n, call in enumerate(calls)
        )
        folder.write({f"{name}.jsonl": "\n".join(map(json.dumps, rows))})
    files = "--data a.jsonl --data b.jsonl --unseen c.jsonl"
    train(folder, f"continual --task patch-correctness {files} --method repeat --seeds 1 --passes 3 --out out")
    result = json.loads((folder.path / "out/metrics.json").read_text())["file"]
    assert result["sets"] == ["a.jsonl", "b.jsonl"]
    assert result["figures"]["repeat"]["unseen"] > 0.9
