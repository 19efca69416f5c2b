"""The breaking edits that `unfix` learns from, and the harmless ones that add little to risk."""

import pytest

from ccbert_hook.git.change import FileChange
from ccbert_hook.git.hunks import diff
from ccbert_hook.syntax.code_lines import code_lines
from ccbert_hook.syntax.reformatting import substance_of
from model_training.corpus.layout import MUTATIONS
from model_training.corpus.mutations import mutants_of

AROUND = "a()\nb()\nc()\n{}d()\ne()\nf()\n"


def changed(language, old, new):
    return [FileChange("file", language, diff(old.encode(), new.encode()), new_text=new.encode())]


def mutants(language, code):
    return {
        (MUTATIONS[one.mutation - 1], one.is_backwards): [
            origin + text for origin, text in one.files[0].hunks[0].lines if origin != " "
        ]
        for one in mutants_of("0" * 40, 0, changed(language, "", AROUND.format(code)))
    }


@pytest.mark.parametrize(
    ("language", "guard", "flipped"),
    [
        ("Python", "if not items:\n    return 0\n", "if items:"),
        ("Go", "if err != nil {\n\treturn err\n}\n", "if err == nil {"),
        ("C", "if (busy) goto out;\n", None),
        ("Ruby", "return unless user\n", None),
        ("JavaScript", "if (closed) {\n  throw new Error('a == b')\n}\n", "if (!closed) {"),
    ],
)
def test_guard_is_dropped_whole_and_its_condition_flipped(language, guard, flipped):
    found, lines = mutants(language, guard), guard.splitlines()
    assert found["dropped_guard", True] == [f"-{line}" for line in lines]
    assert found["dropped_guard", False] == [f"+{line}" for line in lines]
    assert found.get(("flipped_condition", True)) == (flipped and [f"-{lines[0]}", f"+{flipped}"])


@pytest.mark.parametrize("code", ["if x:\n    return 1\nelse:\n    y()\n", "if x:\n    y()\n"])
def test_only_an_early_exit_is_a_guard(code):
    assert ("dropped_guard", True) not in mutants("Python", code)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("x = 1\n", "# Why.\nx = 1  # one\n", "comments"),
        ("x = f(a,b)\n", "x = f(a, b)\n\n", "formatting"),
        ("x = f('a', b)\n", 'x = f(\n    "a",\n    b,\n)\n', "formatting"),
        ("n = 1\nprint(n)\n", "count = 1\nprint(count)\n", "renaming"),
        ("n = 1\nprint(n)\n", "n = 1\nprint(m)\n", None),
        ("f(a, b)\ng(a, b)\n", "f(b, a)\ng(b, a)\n", None),
        ("n = 1\nprint(n)\n", "count = 2\nprint(count)\n", None),
    ],
)
def test_cosmetic_changes_are_told_from_those_that_matter(old, new, kind):
    (hunk,) = changed("Python", old, new)[0].hunks
    (substance,) = substance_of([hunk], [code_lines(hunk, "Python")])
    assert bool(substance.written or substance.erased) == (kind is None)
