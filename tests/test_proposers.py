"""The syntax layer and the proposers, on sound, broken and shuffled code."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slipping import CASES, LANGUAGES

from ccbert_hook.codebase.edited_file import EditedFile, old_text, runs_of
from ccbert_hook.codebase.snapshot import Snapshot, Sources
from ccbert_hook.findings.slips.proposers import candidates_in
from ccbert_hook.git.change import ADDED, Change
from ccbert_hook.git.classify import language_of
from ccbert_hook.git.hunks import diff
from ccbert_hook.syntax.calls import calls_to, definitions_of
from ccbert_hook.syntax.tree import ParsedSource

LINES = sorted(
    {line for case in CASES.values() for text in case.mistaken.values() for line in text.splitlines()}
    | {line for texts in LANGUAGES.values() for text in texts[:2] for line in (text % texts[2]).splitlines()}
    | {"/* é", '"""', "x = '长", ")", "`"}
)


def parsed(path, text):
    return ParsedSource(path, language_of(path, b""), text)


def candidates(path, old, new):
    file = EditedFile(parsed(path, old), parsed(path, new), list(runs_of(diff(old.encode(), new.encode()))))
    return [one.finding for one in candidates_in(Snapshot(Change("test"), Sources(None), [file] if file.runs else []))]


@pytest.mark.parametrize(
    ("path", "text", "signature", "fits"),
    [
        (
            "a.py",
            "def f(self, a, b=1, *, c=2): pass\nf(1); f(); f(1, 2, 3); f(1, c=3); f(1, d=3); f(*x)",
            "f(a, b, c)",
            "TFFTFT",
        ),
        ("a.py", "class f:\n    def __init__(self, a, *rest): pass\nf(1, 2, 3); f()", "f(a)", "TF"),
        ("a.ts", "function f(a: A, b?: (x) => y) {}\nf(1); f(); f(1, 2)", "f(a, b)", "TFT"),
        (
            "a.go",
            "package p\nfunc (r R) f(a, b int, c ...int) {}\nfunc g() { r.f(1, 2, 3, 4); r.f(1) }",
            "f(a, b)",
            "TF",
        ),
        ("a.rs", "impl R {\n    fn f(&mut self, a: u8) {}\n}\nfn g() { r.f(1); r.f(1, 2); }", "f(a)", "TF"),
        ("a.rb", "def f(a, b = 1, c:, d: 2, &e)\nend\nf(1, c: 3)\nf(1)\n", "f(a, b, c, d)", "TF"),
        ("a.cs", "class C {\n void f(int a, params int[] b) {}\n void g() { f(1, 2, 3); f(); }\n}", "f(a)", "TF"),
        ("a.c", "static int\nf(void)\n{\n\treturn f() + f(1);\n}", "f()", "TF"),
        ("a.php", "<?php\nclass f {\n function __construct(int $a, $b = 1) {}\n}\nnew f(1); new f();", "f(a, b)", "TF"),
    ],
)
def test_which_calls_fit_a_definition(path, text, signature, fits):
    source = parsed(path, text + "\n")
    (definition,) = definitions_of(source, "f")
    assert definition.signature == signature
    assert "".join("FT"[definition.accepts(call)] for call in calls_to(source, "f")) == fits


def test_comments_and_strings_are_not_uses():
    text = 'def {}():\n    pass\n\n\ndef g():\n    """old_name"""\n    log("old_name")  # old_name()\n{}'
    for use, lines in (("", []), ("    old_name()\n", [8])):
        found = candidates("a.py", text.format("old_name", use), text.format("new_name", use))
        assert [one.at.line for one in found if one.kind.name == "stale-use"] == lines


def test_a_repair_closes_the_bracket_that_it_opens():
    old = "".join(f"function f{n}(key) {{\n  return this.parsers[key + {n}];\n}}\n" for n in range(3))
    new = old.replace("[", ".get(", 2).replace("]", ")", 2)
    repairs = [line.text for one in candidates("a.js", old, new) for line in one.repair.lines if line.origin == ADDED]
    assert "  return this.parsers.get(key + 2);" in repairs


@settings(max_examples=120)
@given(
    st.sampled_from([*LANGUAGES, "kt"]),
    st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from(["old", "new", "both", "both"])), max_size=40),
)
def test_any_text_gives_candidates_at_real_places(ending, lines):
    old, new = ("".join(f"{text}\n" for text, where in lines if where in (side, "both")) for side in ("old", "new"))
    assert old_text(new.split("\n"), diff(old.encode(), new.encode())) == old
    for finding in candidates(f"a.{ending}", old, new):
        assert all(1 <= line <= max(new.count("\n"), 1) for _, line in (finding.at, *finding.related))
        kept = [line.text for line in finding.repair.lines if line.origin != ADDED]
        assert new.split("\n")[finding.repair.new_start - 1 :][: len(kept)] == kept
