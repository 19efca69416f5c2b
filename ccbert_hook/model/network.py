"""CCBERT and its heads, written once over the few operations that NumPy and torch spell differently."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from ccbert_hook.history.facts import FACTS
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.encoding import Array, Batch
from ccbert_hook.model.measures import MEASURES
from ccbert_hook.model.surroundings import SURPRISES, USAGES
from ccbert_hook.model.units import EQUAL, HIDDEN_ACTION

Shapes = dict[str, tuple[int, ...]]
NORM_EPSILON = 1e-5
PRETRAINING_HEADS = "predict."  # a bundle may keep them, so that pre-training can go on
_HEAD_WIDTH, _WORD_WIDTH = 128, 24
_HASHED_WEIGHTS, _MULTIPLIER = 262_139, 30_011  # primes; with 16-bit tokens, products stay within 32 bits
_USUAL_LINE_UNITS = 12
_LARGEST_LINE_SCORE = 12  # a soft bound, so that odds neither overflow nor vanish


class Operations(Protocol):
    def embed(self, table: Array, ids: Array) -> Array: ...
    def linear(self, x: Array, weight: Array, bias: Array) -> Array: ...
    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array: ...
    def gelu(self, x: Array) -> Array: ...
    def attention(self, query: Array, key: Array, value: Array, present: Array) -> Array: ...
    def dropout(self, x: Array) -> Array: ...
    def concatenate(self, parts: Sequence[Array]) -> Array: ...
    def mean(self, x: Array, included: Array) -> Array: ...
    def sum_by(self, rows: Array, group: Array, groups: int) -> Array: ...
    def exp(self, x: Array) -> Array: ...
    def log(self, x: Array) -> Array: ...


class Outputs(NamedTuple):
    pooled: Array  # per window: its vector, and last what its lines add to its logit, with the encoder and without
    unfix: Array  # per window, a logit: it is a fix run backwards
    log_shares: Array  # per written line: of its window's hazard, with the encoder and without


class Risks(NamedTuple):
    """Per window, logits that a later fix blames one of its lines."""

    model: Array
    no_encoder: Array
    by_counts: Array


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
    if architecture.reads_surroundings:
        shapes |= {"usages": (USAGES, width), "surprises": (SURPRISES, width)}
    if architecture.project_old:
        shapes |= linear_shapes("old_side", width, width)
    for layer in range(architecture.layers):
        shapes |= linear_shapes(f"{layer}.attend.in", width, 3 * width)
        shapes |= linear_shapes(f"{layer}.attend.out", width, width)
        shapes |= norm_shapes(f"{layer}.attend.norm", width)
        shapes |= _perceptron_shapes(f"{layer}.feed", width, architecture.feed_forward, width)
        shapes |= norm_shapes(f"{layer}.feed.norm", width)
    return shapes


def defect_head_shapes(architecture: Architecture, weights: Mapping[str, Array] | None = None) -> Shapes:
    """Of new heads, or of those in `weights`, which may be from an earlier release."""
    measures, facts = counts_read(weights) if weights else (len(MEASURES), len(FACTS))
    pooled = 2 * architecture.width
    shapes = _perceptron_shapes("unfix", pooled, _HEAD_WIDTH, 1)
    if weights and "blame.weight" in weights:
        shapes |= linear_shapes("blame", architecture.width, 1)
    else:
        tables = {"tokens": architecture.vocabulary_size, "usages": USAGES * HIDDEN_ACTION, "surprises": SURPRISES}
        shapes |= {f"words.{name}": (rows, _WORD_WIDTH) for name, rows in tables.items()}
        shapes |= {"words.hashed": (_HASHED_WEIGHTS,)}
        shapes |= _perceptron_shapes("words", 2 * _WORD_WIDTH + 1 + measures, _HEAD_WIDTH, 1)
        shapes |= _perceptron_shapes("line", architecture.width + 1, _HEAD_WIDTH, 1)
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

    def encode(self, old: Array, new: Array, action: Array, usage: Array, surprise: Array, present: Array) -> Array:
        """The last layer: windows by units by width."""
        ops, weights, norm_first = self.ops, self.weights, self.architecture.norm_first
        old_side = ops.embed(weights["tokens"], old)
        if self.architecture.project_old:
            old_side = self.linear("old_side", old_side)
        x = old_side + ops.embed(weights["tokens"], new) + ops.embed(weights["actions"], action)
        x = x + weights["positions"][: action.shape[1]]
        if self.architecture.reads_surroundings:
            x = x + ops.embed(weights["usages"], usage) + ops.embed(weights["surprises"], surprise)
        x = ops.dropout(x if norm_first else self.norm("norm", x))
        for layer in range(self.architecture.layers):
            for name, attends in ((f"{layer}.attend", True), (f"{layer}.feed", False)):
                y = self.norm(f"{name}.norm", x) if norm_first else x
                x = x + ops.dropout(self._attend(name, y, present) if attends else self._perceptron(name, y))
                x = x if norm_first else self.norm(f"{name}.norm", x)
        return self.norm("norm", x) if norm_first else x

    def __call__(self, batch: Batch) -> Outputs:
        """A window's vector is the paper's, the mean of every unit, followed by the mean of the edited ones."""
        ops, last_layer, windows = self.ops, self.encode(*batch.inputs), len(batch.present)
        is_of_format_3 = "blame.weight" in self.weights  # its lines only share out the risk
        odds = (self._blame_odds if is_of_format_3 else self._line_odds)(last_layer, batch)
        total, lines = (ops.sum_by(one, batch.window_of_line, windows) for one in (odds, odds >= 0))
        evidence = ops.log((total + 1) / (lines + 1)) * (not is_of_format_3)
        means = (ops.mean(last_layer, one) for one in (batch.present, batch.present & (batch.action != EQUAL)))
        pooled = ops.concatenate([*means, evidence])
        return Outputs(pooled, self.unfix(pooled), ops.log(odds / total[batch.window_of_line]))

    def unfix(self, pooled: Array) -> Array:
        return self._perceptron("unfix", pooled[..., :-2])[..., 0]

    def risks(self, pooled: Array, measures: Array, facts: Array | None) -> Risks:
        """Lines and code correct what the counts predict, or those few would be drowned by the wide vector."""
        prefix, counts = self._counts(measures, facts)
        by_counts = self.risk_by_counts(measures, facts)
        correction = self._perceptron(f"{prefix}risk", self.ops.concatenate([pooled[..., :-2], counts]))[..., 0]
        return Risks(by_counts + correction + pooled[..., -2], by_counts + pooled[..., -1], by_counts)

    def risk_by_counts(self, measures: Array, facts: Array | None) -> Array:
        prefix, counts = self._counts(measures, facts)
        return self._perceptron(f"{prefix}size_risk", counts)[..., 0]

    def vectors(self, batch: Batch) -> Array:
        """The paper's vector of each window: the mean of the last layer."""
        return self.ops.mean(self.encode(*batch.inputs), batch.present)

    def linear(self, name: str, x: Array) -> Array:
        return self.ops.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name: str, x: Array) -> Array:
        return self.ops.layer_norm(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _line_odds(self, last_layer: Array, batch: Batch) -> Array:
        """Against a usual line's. The encoder corrects what the line's words say alone."""
        ops, weights, at = self.ops, self.weights, batch.written
        new, action, usage, surprise = (part.reshape(-1)[at] for part in batch.inputs[1:5])
        edited, pairs = 2 * new + (action != EQUAL), (batch.new.reshape(-1)[at - 1] + 5) * _MULTIPLIER + new
        hashed = sum(ops.embed(weights["words.hashed"][:, None], one % _HASHED_WEIGHTS) for one in (edited, pairs))
        rows = {"tokens": new, "usages": usage * HIDDEN_ACTION + action, "surprises": surprise}
        words = sum(ops.embed(weights[f"words.{table}"], ids) for table, ids in rows.items())
        code = last_layer.reshape(-1, self.architecture.width)[at]
        units, hashed, words, code = (
            ops.sum_by(one, batch.line_of_unit, len(batch.window_of_line))
            for one in (at[:, None] >= 0, hashed, words, code)
        )
        length, (_, measures) = ops.log(units / _USUAL_LINE_UNITS), self._counts(batch.measures, None)
        told = ops.concatenate([words / units, words / units**0.5, length, measures[batch.window_of_line]])
        by_words = hashed / units**0.5 + self._perceptron("words", told)
        correction = self._perceptron("line", ops.concatenate([code / units, length]))
        scores = ops.concatenate([by_words + correction, by_words])
        return ops.exp(scores / (1 + (scores / _LARGEST_LINE_SCORE) ** 2) ** 0.5)

    def _blame_odds(self, last_layer: Array, batch: Batch) -> Array:
        of_units = self.ops.exp(self.linear("blame", last_layer).reshape(-1, 1)[batch.written])
        return self.ops.concatenate([self.ops.sum_by(of_units, batch.line_of_unit, len(batch.window_of_line))] * 2)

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
