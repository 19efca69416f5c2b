"""The `paper` preset against the paper's description."""

import math
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pytest
import torch

from ccbert_hook.git.change import FileChange, Hunk, Line
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.encoding import as_read_by, encode_files, pad
from ccbert_hook.model.network import Network, encoder_shapes
from ccbert_hook.model.torch_backend import TorchOperations
from ccbert_hook.model.units import EQUAL, HIDDEN_ACTION
from ccbert_hook.model.vocabulary import MASK, NULL, PAD
from model_training.corpus.layout import Columns
from model_training.loop import initial_weights
from model_training.presets import PRESETS
from model_training.pretraining.objectives import forward_passes, masked_losses, prediction_head_shapes
from model_training.window_store import WindowStore

PAPER = PRESETS["paper"]
VOCABULARY = load_bundle().vocabulary  # CodeBERT's would have to be downloaded
NARROW = replace(PAPER.architecture, vocabulary_size=VOCABULARY.size, width=16, heads=2, feed_forward=32)
EDIT = [" int a = 1;", "-if (a < b) {", "+if (a <= b && ready) {", " run(a);", "-log(a);", " }"]


def window_of(lines):
    hunk = Hunk(1, 1, [Line(line[0], line[1:]) for line in lines])
    (encoded,) = encode_files([FileChange("A.java", "Java", [hunk])], VOCABULARY, NARROW)
    (window,) = encoded.windows
    return window


def side(lines, without):
    return [token for ids in VOCABULARY.encode(line[1:] for line in lines if line[0] != without) for token in ids]


def test_size_and_schedule():
    assert round(sum(map(math.prod, encoder_shapes(PAPER.architecture).values())) / 1e6) == 38
    schedule = PAPER.pretraining
    assert (schedule.steps, schedule.warm_up * schedule.steps) == (500_000, 10_000)


def test_hunk_is_one_example_aligned_by_difflib():
    units, old, new = window_of(EDIT).units, side(EDIT, "+"), side(EDIT, "-")
    assert units.old[units.old != NULL].tolist() == old
    assert units.new[units.new != NULL].tolist() == new
    matched = [old[a : a + size] for a, _, size in SequenceMatcher(None, old, new).get_matching_blocks()]
    assert units.new[units.action == EQUAL].tolist() == [token for block in matched for token in block]
    assert len(window_of([f"+int field{n} = {n};" for n in range(2000)]).units) == 256


def test_network_is_four_summed_embeddings_and_bert_layers():
    weights = {
        name: torch.randn(shape, generator=torch.manual_seed(len(name)))
        for name, shape in encoder_shapes(NARROW).items()
    }
    old, new, action, _, _, present = map(torch.from_numpy, pad([window_of(EDIT)], 64).inputs)
    x = weights["tokens"][old] + weights["tokens"][new] + weights["actions"][action] + weights["positions"][:64]
    x = torch.nn.functional.layer_norm(x, [16], weights["norm.weight"], weights["norm.bias"])
    names = {
        "self_attn.in_proj_": "attend.in.",
        "self_attn.out_proj.": "attend.out.",
        "norm1.": "attend.norm.",
        "linear1.": "feed.in.",
        "linear2.": "feed.out.",
        "norm2.": "feed.norm.",
    }
    for number in range(4):
        layer = torch.nn.TransformerEncoderLayer(16, 2, 32, 0, torch.nn.GELU("tanh"), batch_first=True)
        layer.load_state_dict(
            {
                theirs + kind: weights[f"{number}.{ours}{kind}"]
                for theirs, ours in names.items()
                for kind in ("weight", "bias")
            }
        )
        x = layer(x, src_key_padding_mask=~present)
    for training in (False, True):  # which takes another way through attention
        network = Network(NARROW, {name: w.requires_grad_(training) for name, w in weights.items()}, TorchOperations())
        encoded = network.encode(old, new, action, None, None, present)
        torch.testing.assert_close(encoded[present], x[present], atol=1e-3, rtol=1e-3)


def inputs_of_each_pass(architecture, passes):
    columns = Columns({})
    for lines in [EDIT, ["+added(1, 2, 3);"] * 9] * 20:
        columns.add_window(window_of(lines))
    batch, counts = WindowStore([columns.arrays()], architecture, "cpu").load(np.arange(40))
    shapes = encoder_shapes(architecture) | prediction_head_shapes(architecture, passes)
    network = Network(architecture, initial_weights(shapes, {}, "cpu", 0), TorchOperations())
    shown, encode = [], network.encode
    network.encode = lambda *inputs: (
        shown.extend(zip(*(ids.chunk(len(passes)) for ids in inputs[:3]), strict=True)) or encode(*inputs)
    )
    sum(masked_losses(network, batch, passes, counts)[0].values()).backward()
    assert all(weight.grad is not None for weight in network.weights.values())  # as DDP requires
    return batch, [(old == MASK, new == MASK, action == HIDDEN_ACTION) for old, new, action in shown]


def test_each_objective_has_its_own_mask():
    batch, (unit, new, old, edit) = inputs_of_each_pass(NARROW, forward_passes(PAPER.shared_pass, (), False))
    units = batch.present.sum()
    old_tokens, new_tokens = (batch.present & (ids != NULL) for ids in (batch.old, batch.new))
    assert unit[0].equal(unit[1]) and unit[0].equal(unit[2])
    assert unit[0].sum() == int(0.15 * units)
    assert [int((hidden & new_tokens).sum()) for hidden in new] == [0, int(0.15 * new_tokens.sum()), 0]
    assert [int((hidden & old_tokens).sum()) for hidden in old] == [int(0.15 * old_tokens.sum()), 0, 0]
    assert [hidden.sum() for hidden in edit] == [0, 0, units]


@pytest.mark.parametrize("without", [("mup",), ("mup", "mnp"), ("mup", "mop", "mep")])
def test_objectives_switch_off(without):
    assert len(inputs_of_each_pass(NARROW, forward_passes(False, without, False))[1]) == 4 - len(without)


def test_ccmlm_reads_the_old_text_and_then_the_new():
    control = replace(NARROW, concatenated=True)
    long = [f" int field{n} = {n};" for n in range(30)] + EDIT
    batch = as_read_by(control, pad([window_of(EDIT), window_of(long)], 256))
    assert batch.new[0][batch.present[0]].tolist() == [*side(EDIT, "+"), NULL, *side(EDIT, "-")]
    assert batch.new[1].tolist() == [*side(long, "+")[:127], NULL, *side(long, "-")[:128]]
    assert (batch.old == PAD).all() and (batch.action == EQUAL).all()
    loaded, (hidden,) = inputs_of_each_pass(control, forward_passes(False, (), True))
    assert [float(one.sum() / loaded.present.sum()) for one in hidden] == pytest.approx([0, 0.15, 0], abs=0.01)
