"""One definition of the network gives the same numbers on every back end."""

from dataclasses import replace
from difflib import unified_diff

import numpy as np
import pytest
import torch
from conftest import long_source

from ccbert_hook.git.patches import read_patch
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.encoding import encode_files, pad
from ccbert_hook.model.network import Network
from ccbert_hook.model.numpy_backend import NumpyBackend, NumpyOperations
from ccbert_hook.model.torch_backend import TorchBackend

BUNDLE = load_bundle()
NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def windows_of(old, new):
    patch = "".join(unified_diff(old.splitlines(True), new.splitlines(True), "a/x.py", "b/x.py"))
    hunks = encode_files(read_patch("p", patch.encode()).files, BUNDLE.vocabulary, BUNDLE.architecture)
    return [window for hunk in hunks for window in hunk.windows]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_CUDA)])
def test_torch_agrees_with_numpy(device):
    source = "".join(long_source().values())
    windows = windows_of(source, source.replace(" and ", " or ").replace("not ", "")) + windows_of("", source[:4000])
    assert len({len(window.units) for window in windows}) > 10  # so that torch's batches are padded
    for expected, found in zip(
        NumpyBackend(BUNDLE).run(windows), TorchBackend(BUNDLE, device).run(windows), strict=True
    ):
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("project_old", [True, False])
def test_only_the_old_side_projection_tells_an_edit_from_its_reverse(project_old):
    architecture = replace(BUNDLE.architecture, project_old=project_old)
    weights = {name: weight.astype(np.float32) for name, weight in BUNDLE.weights.items()}
    network = Network(architecture, weights, NumpyOperations())
    (there,), (back,) = windows_of("if a < b:\n", "if a <= b:\n"), windows_of("if a <= b:\n", "if a < b:\n")
    forward, backward = network.encode(*pad([there, back], len(there.units) + 3).inputs)
    assert np.allclose(forward, backward, atol=1e-4) != project_old
