"""The backtest's curves, as SVG."""

from html import escape
from typing import NamedTuple

import numpy as np

from ccbert_hook.backtest.metrics import Curve

_SIDE, _LEFT, _TOP = 240, 52, 10
_MAX_POINTS = 300
_TICKS = 5


class _Chart(NamedTuple):
    title: str
    across: str
    up: str
    is_calibration: bool = False


_CHARTS = {
    "commits": _Chart("Reading the riskiest commits first", "commits read", "buggy commits found"),
    "lines": _Chart("Reading the most risk per line first", "added lines read", "buggy commits found"),
    "roc": _Chart("ROC curve", "clean commits flagged", "buggy commits flagged"),
    "calibration": _Chart("Calibration of risk", "forecast", "needed a fix", is_calibration=True),
}


def chart(name: str, model: Curve, lines_added: Curve) -> str:
    title, across, up, is_calibration = _CHARTS[name]
    top = float(np.ceil(np.concatenate([*model, *lines_added]).max() * 10) / 10) if is_calibration else 1.0
    bottom, right = _TOP + _SIDE, _LEFT + _SIDE
    parts = []
    for share in np.linspace(0, 1, _TICKS + 1):
        x, y = _LEFT + share * _SIDE, bottom - share * _SIDE
        parts += [
            f'<path class="grid" d="M{x:.0f} {_TOP}V{bottom}M{_LEFT} {y:.0f}H{right}"/>',
            f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{share * top:.0%}</text>',
            f'<text x="{_LEFT - 5}" y="{y + 4:.0f}" text-anchor="end">{share * top:.0%}</text>',
        ]
    parts += [
        f'<path class="diagonal" d="M{_LEFT} {bottom}L{right} {_TOP}"/>',
        f'<text x="{_LEFT + _SIDE // 2}" y="{bottom + 34}" text-anchor="middle">{across}</text>',
        f'<text transform="translate(11 {_TOP + _SIDE // 2}) rotate(-90)" text-anchor="middle">{up}</text>',
    ]
    for series, (xs, ys) in (("size", lines_added), ("model", model)):
        kept = np.linspace(0, len(xs) - 1, min(len(xs), _MAX_POINTS)).round().astype(int)
        points = [(_LEFT + xs[at] / top * _SIDE, bottom - ys[at] / top * _SIDE) for at in kept]
        parts.append(f'<polyline class="{series}" points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}"/>')
        parts += [f'<circle class="{series}" cx="{x:.1f}" cy="{y:.1f}" r="2"/>' for x, y in points if is_calibration]
    drawing = (
        f'<svg viewBox="0 0 {right + 18} {bottom + 42}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )
    return f"<figure><figcaption>{escape(title)}</figcaption>{drawing}</figure>"
