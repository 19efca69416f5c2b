"""CCBERT and its heads, written once over the few operations that NumPy and torch spell differently."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from ccbert_hook.history.facts import FACTS
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.encoding import Array, Batch
from ccbert_hook.model.measures import MEASURES
from ccbert_hook.model.units import EQUAL, HIDDEN_ACTION

Shapes = dict[str, tuple[int, ...]]
NORM_EPSILON = 1e-5
_HEAD_WIDTH = 128


class Operations(Protocol):
    def embed(self, table: Array, ids: Array) -> Array: ...
    def linear(self, x: Array, weight: Array, bias: Array) -> Array: ...
    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array: ...
    def gelu(self, x: Array) -> Array: ...
    def attention(self, query: Array, key: Array, value: Array, present: Array) -> Array: ...
    def dropout(self, x: Array) -> Array: ...
    def concatenate(self, parts: Sequence[Array]) -> Array: ...
    def mean(self, x: Array, included: Array) -> Array: ...


class Outputs(NamedTuple):
    pooled: Array  # per window: what the risk heads read of the code
    unfix: Array  # per window, a logit: it is a fix run backwards
    blame: Array  # per unit, a logit: if the window is fixed, it is at this unit's line


class Risks(NamedTuple):
    """Per window, logits that a later fix blames one of its lines."""

    model: Array
    no_encoder: Array


def linear_shapes(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}


def norm_shapes(name: str, width: int) -> Shapes:
    return {f"{name}.weight": (width,), f"{name}.bias": (width,)}


def encoder_shapes(architecture: Architecture) -> Shapes:
    width = architecture.width
    shapes: Shapes = {
        "tokens": (architecture.vocabulary_size, width),
        "actions": (HIDDEN_ACTION + 1, width),
        "positions": (architecture.max_units, width),
        **norm_shapes("norm", width),
    }
    if architecture.project_old:
        shapes |= linear_shapes("old_side", width, width)
    for layer in range(architecture.layers):
        shapes |= linear_shapes(f"{layer}.attend.in", width, 3 * width)
        shapes |= linear_shapes(f"{layer}.attend.out", width, width)
        shapes |= norm_shapes(f"{layer}.attend.norm", width)
        shapes |= _perceptron_shapes(f"{layer}.feed", width, architecture.feed_forward, width)
        shapes |= norm_shapes(f"{layer}.feed.norm", width)
    return shapes


def defect_head_shapes(architecture: Architecture, measures: int = len(MEASURES), facts: int = len(FACTS)) -> Shapes:
    pooled = 2 * architecture.width
    shapes = _perceptron_shapes("unfix", pooled, _HEAD_WIDTH, 1) | linear_shapes("blame", architecture.width, 1)
    for prefix, counts in ({"": measures} | ({"history_": measures + facts} if facts else {})).items():
        shapes |= _perceptron_shapes(f"{prefix}size_risk", counts, _HEAD_WIDTH, 1)
        shapes |= _perceptron_shapes(f"{prefix}risk", pooled + counts, _HEAD_WIDTH, 1)
    return shapes


def counts_read(weights: Mapping[str, Array]) -> tuple[int, int]:
    """How many of MEASURES and of FACTS there were when these heads were trained."""
    without = weights["size_risk.in.weight"]
    return without.shape[1], weights.get("history_size_risk.in.weight", without).shape[1] - without.shape[1]


def classifier_shapes(architecture: Architecture) -> Shapes:
    return linear_shapes("classify", architecture.width, 1) | {"classify.count": (1,)}


def _perceptron_shapes(name: str, inputs: int, hidden: int, outputs: int) -> Shapes:
    return linear_shapes(f"{name}.in", inputs, hidden) | linear_shapes(f"{name}.out", hidden, outputs)


class Network:
    def __init__(self, architecture: Architecture, weights: Mapping[str, Array], operations: Operations) -> None:
        self.architecture = architecture
        self.weights = weights
        self.ops = operations

    def encode(self, old: Array, new: Array, action: Array, present: Array) -> Array:
        """The last layer: windows by units by width."""
        ops, weights, norm_first = self.ops, self.weights, self.architecture.norm_first
        old_side = ops.embed(weights["tokens"], old)
        if self.architecture.project_old:
            old_side = self.linear("old_side", old_side)
        x = old_side + ops.embed(weights["tokens"], new) + ops.embed(weights["actions"], action)
        x = x + weights["positions"][: action.shape[1]]
        x = ops.dropout(x if norm_first else self.norm("norm", x))
        for layer in range(self.architecture.layers):
            for name, attends in ((f"{layer}.attend", True), (f"{layer}.feed", False)):
                y = self.norm(f"{name}.norm", x) if norm_first else x
                x = x + ops.dropout(self._attend(name, y, present) if attends else self._perceptron(name, y))
                x = x if norm_first else self.norm(f"{name}.norm", x)
        return self.norm("norm", x) if norm_first else x

    def pool(self, last_layer: Array, batch: Batch) -> Array:
        """The paper's vector, the mean of every unit, followed by the mean of the edited ones."""
        edited = batch.present & (batch.action != EQUAL)
        return self.ops.concatenate([self.ops.mean(last_layer, batch.present), self.ops.mean(last_layer, edited)])

    def __call__(self, batch: Batch) -> Outputs:
        last_layer = self.encode(batch.old, batch.new, batch.action, batch.present)
        pooled = self.pool(last_layer, batch)
        return Outputs(pooled, self.unfix(pooled), self.linear("blame", last_layer)[..., 0])

    def unfix(self, pooled: Array) -> Array:
        return self._perceptron("unfix", pooled)[..., 0]

    def risks(self, pooled: Array, measures: Array, facts: Array | None) -> Risks:
        """The code corrects what the counts predict, or those few would be drowned by its wide vector."""
        prefix, counts = self._counts(measures, facts)
        no_encoder = self.risk_without_encoder(measures, facts)
        correction = self._perceptron(f"{prefix}risk", self.ops.concatenate([pooled, counts]))[..., 0]
        return Risks(no_encoder + correction, no_encoder)

    def risk_without_encoder(self, measures: Array, facts: Array | None) -> Array:
        prefix, counts = self._counts(measures, facts)
        return self._perceptron(f"{prefix}size_risk", counts)[..., 0]

    def vectors(self, batch: Batch) -> Array:
        """The paper's vector of each window: the mean of the last layer."""
        return self.ops.mean(self.encode(batch.old, batch.new, batch.action, batch.present), batch.present)

    def linear(self, name: str, x: Array) -> Array:
        return self.ops.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name: str, x: Array) -> Array:
        return self.ops.layer_norm(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _counts(self, measures: Array, facts: Array | None) -> tuple[str, Array]:
        measures_read, facts_read = counts_read(self.weights)
        if facts is None:
            return "", measures[..., :measures_read]
        return "history_", self.ops.concatenate([measures[..., :measures_read], facts[..., :facts_read]])

    def _perceptron(self, name: str, x: Array) -> Array:
        return self.linear(f"{name}.out", self.ops.gelu(self.linear(f"{name}.in", x)))

    def _attend(self, name: str, x: Array, present: Array) -> Array:
        windows, units, width = x.shape
        projected = self.linear(f"{name}.in", x).reshape(windows, units, 3, self.architecture.heads, -1)
        query, key, value = (projected[:, :, part].swapaxes(1, 2) for part in range(3))
        mixed = self.ops.attention(query, key, value, present)
        return self.linear(f"{name}.out", mixed.swapaxes(1, 2).reshape(windows, units, width))
