from dataclasses import replace

import pytest
from conftest import numbered
from hypothesis import given
from hypothesis import strategies as st

from ccbert_hook.git.hunks import diff
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.units import DELETE, EQUAL, INSERT, REPLACE, align, windows
from ccbert_hook.model.vocabulary import MASK, NULL, PAD
from ccbert_hook.syntax.code_lines import code_lines
from ccbert_hook.syntax.reformatting import is_only_laid_out

BUNDLE = load_bundle()
VOCABULARY = BUNDLE.vocabulary
WORDS = ["if", "x", "<", "<=", "return", "(", ")", "    ", " ", "é", "<mask>", "<null>", "count_items"]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=12).map("".join), max_size=40).map(
    lambda lines: "".join(f"{line}\n" for line in lines).encode()
)


def one_hunk(old, new):
    (hunk,) = diff(old.encode(), new.encode())
    return hunk


@given(TEXTS, TEXTS, st.sampled_from(["levenshtein", "difflib"]))
def test_units_rebuild_both_sides(old, new, method):
    for hunk in diff(old, new):
        units = align(hunk, VOCABULARY, method)
        for tokens, absent in ((units.old, "+"), (units.new, "-")):
            lines = VOCABULARY.encode(line.text for line in hunk.lines if line.origin != absent)
            assert tokens[tokens != NULL].tolist() == [token for line in lines for token in line]
            assert not {MASK, PAD} & set(tokens.tolist())


@given(TEXTS, TEXTS)
def test_windows_hold_every_edit_once(old, new):
    narrow = replace(BUNDLE.architecture, max_units=24, context_units=5)
    for hunk in diff(old, new):
        units = align(hunk, VOCABULARY, "levenshtein")
        pieces = windows(units, narrow)
        assert all(0 < len(piece) <= narrow.max_units for piece in pieces)
        assert sum((piece.action != EQUAL).sum() for piece in pieces) == (units.action != EQUAL).sum()


@pytest.mark.parametrize(
    ("old", "new", "action"),
    [("a = x < y\n", "a = x > y\n", REPLACE), ("a = x\n", "a = not x\n", INSERT), ("a = not x\n", "a = x\n", DELETE)],
)
def test_one_token_edits(old, new, action):
    units = align(one_hunk(old, new), VOCABULARY, "levenshtein")
    assert units.action[units.action != EQUAL].tolist() == [action]


def test_long_hunk_reaches_its_last_line():
    pieces = windows(align(one_hunk("", numbered(300)), VOCABULARY, "levenshtein"), BUNDLE.architecture)
    assert {line for piece in pieces for line in piece.line.tolist()} == set(range(300))


@pytest.mark.parametrize(
    ("language", "old", "new", "written"),
    [
        ("Python", "if a < b:\n", "if a < b:  # checked\n", 0),
        ("Python", "if a < b:\n", "if a > b:\n", 1),
        ("Python", "f('#a')\n", "f('#b')\n", 1),
        ("Python", "f(a,b)\n", "import os\n\nf(a, b)\n", 0),
        ("Python", "a()\nb()\n", "b()\na()\n", 1),
        ("C", "go();\n", "/* why\n * so\n */\ngo(); // now\n", 0),
        ("C", "*p = 1;\n", "*p = 2;\n", 1),
        ("Go", 'get("http://a")\n', 'get("http://b")\n', 1),
        ("Shell", "echo $# a\n", "echo $# b\n", 1),
    ],
)
def test_new_code_is_told_from_comments_and_layout(language, old, new, written):
    assert len(code_lines(one_hunk(old, new), language).written) == written


@pytest.mark.parametrize(
    ("new", "is_cosmetic"),
    [
        ("/**\n Halves\n * it.\n */\nint half(int x) {\n  return x / 2;\n}\n", True),
        ("/**\n Halves it.\n */\nint half(int x) {\n  return x * 2;\n}\n", False),
        ("/**\n Halves it.\nint half(int x) { return x / 2; }\n */\n", False),
    ],
)
def test_restyled_hunk_has_no_substance_unless_its_code_changes(new, is_cosmetic):
    (hunk,) = diff(b"/**\n Halves it.\n */\nint half(int x) { return x / 2; }\n", new.encode())
    assert is_only_laid_out(hunk, code_lines(hunk, "Java")) == is_cosmetic
