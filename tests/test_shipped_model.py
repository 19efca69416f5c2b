"""What the shipped model must be able to tell apart."""

import math
import re
import subprocess
from difflib import unified_diff

import pytest
from conftest import long_source

from ccbert_hook.git.patches import read_patch
from ccbert_hook.model.bundle import SHIPPED, load_bundle
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy.settings import Settings
from model_training.corpus.manifest import DEFAULT_MANIFEST, read_manifest

PIPELINE = Pipeline(Settings(device="cpu"))
PYTHON = """\
def average(values, limit):
    if not values:
        return 0
    total = 0
    for value in values:
        if value < limit:
            total += value
    return total / len(values)
"""
GO = """\
func (c *Cache) Get(key string) (*Item, error) {
\titem, err := c.store.Load(key)
\tif err != nil {
\t\treturn nil, err
\t}
\treturn item, nil
}
"""
JAVASCRIPT = """\
function label(user) {
  if (user && user.name) {
    return user.name.trim();
  }
  return "guest";
}
"""
C = """\
int append(struct list *list, int value) {
    if (list->used >= list->size)
        grow(list);
    list->items[list->used++] = value;
    return 0;
}
"""


def assess(*edits):
    patch = "".join(
        line
        for name, old, new in edits
        for line in unified_diff(old.splitlines(True), new.splitlines(True), f"a/{name}", f"b/{name}")
    )
    (assessment,) = PIPELINE.assess([read_patch("p", patch.encode())], 1)
    return assessment


@pytest.mark.parametrize(
    ("name", "source", "line", "flipped", "comment"),
    [
        ("a.py", PYTHON, "if value < limit:", "if value > limit:", "  # skip outliers"),
        ("a.py", PYTHON, "if not values:", "if values:", "  # nothing to average"),
        ("a.go", GO, "if err != nil {", "if err == nil {", " // not cached"),
        ("a.js", JAVASCRIPT, "if (user && user.name) {", "if (user || user.name) {", " // signed in"),
        ("a.c", C, "if (list->used >= list->size)", "if (list->used < list->size)", " /* full */"),
    ],
)
def test_flipped_condition_scores_above_a_comment(name, source, line, flipped, comment):
    flip = assess((name, source, source.replace(line, flipped)))
    remark = assess((name, source, source.replace(line, line + comment)))
    assert flip.risk > 2 * remark.risk
    assert flip.hunks[0].unfix > remark.hunks[0].unfix


def test_dropping_a_guard_looks_like_an_unfix_and_adding_one_does_not():
    unguarded = PYTHON.replace("    if not values:\n        return 0\n", "")
    dropped, added = assess(("a.py", PYTHON, unguarded)), assess(("a.py", unguarded, PYTHON))
    assert dropped.hunks[0].unfix > 0.5 > added.hunks[0].unfix


@pytest.mark.parametrize(
    ("edit", "risk", "unfix"),
    [
        (("a.py", PYTHON, PYTHON.replace("value < limit", "value > limit")), 0.024516, 0.92982),
        (("a.go", "", GO), 0.051877, 0.011004),
        (("a.c", C, C.replace("    if (list->used >= list->size)\n        grow(list);\n", "")), 0.00013004, 0.91268),
    ],
)
def test_recorded_scores(edit, risk, unfix):
    """Fails if the encoder drifts from what the weights were trained on. Record afresh only with a new model."""
    (hunk,) = assess(edit).hunks
    assert (hunk.risk, hunk.unfix) == pytest.approx((risk, unfix), rel=2e-3)


def test_hunk_risks_combine_into_the_risk_of_the_change():
    change = assess(*((name, "", text) for name, text in long_source().items()))
    assert change.risk == pytest.approx(1 - math.prod(1 - hunk.risk for hunk in change.hunks))


def test_lines_of_code_share_a_hunks_risk_and_the_likeliest_comes_first():
    source = PYTHON.replace("    total = 0\n", "    # Start from nothing.\n\n    total = 0\n")
    (hunk,) = assess(("a.py", "", source)).hunks
    assert sorted(hunk.line_shares) == [0, 1, 2, 5, 6, 7, 8, 9]
    assert sum(hunk.line_shares.values()) == pytest.approx(1)
    assert (len(hunk.suspects), next(iter(hunk.suspects))) == (5, hunk.line)
    assert list(hunk.suspects.values()) == sorted(hunk.line_shares.values(), reverse=True)[:5]
    assert 6 not in hunk.suspects  # total = 0


def restyled(text):
    style = ("--isolated", "--line-length=60", "--config=format.quote-style='single'")
    return subprocess.run(["ruff", "format", *style, "-"], input=text, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "rewritten",
    [
        restyled,
        lambda text: re.sub(r"\bpath\b", "location", text),
        lambda text: re.sub(r"(?m)^(def .*)", r"# See the manual.\n\1", text),
    ],
    ids=["formatting", "renaming", "comments"],
)
def test_sweep_that_changes_no_behaviour_gets_no_warning(rewritten):
    sweep = assess(*((name, text, rewritten(text)) for name, text in long_source().items()))
    assert len(sweep.hunks) > 10
    assert sweep.level == "low"


def test_new_code_inside_a_sweep_still_counts():
    old, *others = long_source().values()
    assert assess(("a.py", old, restyled(old + "".join(others)))).level == "high"


def test_edit_at_the_end_of_a_long_hunk_counts():
    source = "".join(long_source().values())
    endings = ("return items[index]\n", "return items[index + 1] / scale\n")
    first, second = (assess(("a.py", "", source + ending)).risk for ending in endings)
    assert first != second


def test_bundle_is_small_and_made_from_the_listed_repositories():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 25e6
    used = {one.name: one.role for one in read_manifest(DEFAULT_MANIFEST) if one.role != "unseen"}
    assert load_bundle().seen == used
    assert {name for name, marks in load_bundle().landmarks.items() if len(marks.split()) == 32} == used.keys()
    card = (SHIPPED / "README.md").read_text()
    assert all(name in card for name in used)
