"""A full GPU shrinks the batch. On a CPU, the encoder is made to refuse large batches as a GPU would."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import long_source
from test_network import BUNDLE, NEEDS_CUDA, windows_of

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.network import Network, encoder_shapes
from ccbert_hook.model.torch_backend import TorchBackend
from model_training.corpus.layout import Columns
from model_training.loop import initial_weights, train
from model_training.presets import PRESETS, Schedule
from model_training.window_store import WindowStore

WINDOWS = windows_of("", "".join(long_source().values()))[:20]


def with_room_for(monkeypatch, windows):
    encode, sizes = Network.encode, []

    def cramped(network, old, *others):
        sizes.append(len(old))
        if len(old) > windows:
            raise torch.OutOfMemoryError
        return encode(network, old, *others)

    monkeypatch.setattr(Network, "encode", cramped)
    return sizes


def test_scoring_halves_the_batch_and_gives_the_same_vectors(monkeypatch):
    expected = TorchBackend(BUNDLE, "cpu").vectors(WINDOWS)
    sizes = with_room_for(monkeypatch, 5)
    np.testing.assert_allclose(TorchBackend(BUNDLE, "cpu").vectors(WINDOWS), expected, atol=1e-4)
    assert sizes == [16, 8, 4, 4, 4, 4, 4]


def test_no_room_for_one_window_is_a_clear_error(monkeypatch):
    with_room_for(monkeypatch, 0)
    with pytest.raises(CcbertError, match="--device cpu"):
        TorchBackend(BUNDLE, "cpu").run(WINDOWS)


class Shrinking:
    identity, chances, examples = "toy", None, np.arange(len(WINDOWS))
    architecture = replace(PRESETS["tiny"].architecture, vocabulary_size=BUNDLE.vocabulary.size)

    def __init__(self):
        columns = Columns({})
        for window in WINDOWS:
            columns.add_window(window)
        self.store = WindowStore([columns.arrays()], self.architecture, "cpu")
        self.lengths, self.speeds = self.store.lengths, {}

    def losses(self, network, examples):
        return {"size": network.vectors(self.store.load(examples).batch)[:, 0].float().square().mean()}

    def validate(self, network):
        return {"score": 0.0}

    def trained(self, out):
        weights = initial_weights(encoder_shapes(self.architecture), {}, "cpu", 0)
        schedule = Schedule(10, 1e-2, warm_up=0.1, dropout=0, steps=4, validations=1)
        return train(self, self.architecture, weights, schedule, out)["0.feed.out.weight"]


def test_training_takes_a_batch_in_parts_and_reaches_the_same_weights(monkeypatch, tmp_path):
    monkeypatch.setattr("model_training.loop.bfloat16_where_fast", lambda device: torch.autocast(device, enabled=False))
    expected = Shrinking().trained(tmp_path / "whole")
    sizes = with_room_for(monkeypatch, 3)
    torch.testing.assert_close(Shrinking().trained(tmp_path / "parts"), expected, atol=1e-4, rtol=0)
    assert sizes[:6] == [10, 5, 3, 3, 2, 2]


@NEEDS_CUDA
def test_a_gpu_with_little_memory_gives_the_same_vectors():
    expected = TorchBackend(BUNDLE, "cpu").vectors(WINDOWS)
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(300e6 / torch.cuda.get_device_properties(0).total_memory)
    try:
        found = TorchBackend(BUNDLE, "cuda").vectors(WINDOWS * 30)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    np.testing.assert_allclose(found[: len(WINDOWS)], expected, atol=1e-3)
