"""What the model is told of the file around a hunk."""

import numpy as np
import pytest
from conftest import PROJECT
from hypothesis import given
from hypothesis import strategies as st

from ccbert_hook.git.change import FileChange
from ccbert_hook.git.hunks import diff
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.encoding import all_windows, encode_files
from ccbert_hook.model.surroundings import NOT_KNOWN, SIGNATURE, SURPRISES, USAGES, surroundings_of
from ccbert_hook.model.vocabulary import NULL, as_model_text
from model_training.corpus.layout import with_surroundings

BUNDLE = load_bundle()
ARCHITECTURE = with_surroundings(BUNDLE.architecture)
BODY = "".join(f"    step({number});\n" for number in range(5))
PIECES = ["def f(x):", "    ", "\t", "x", "é", "漢", " = ", '"', '"""', "#", "/*", "*/", "(", "{", "\x0c", "\x85", "\\"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), max_size=25).map(
    lambda lines: "".join(f"{line}\n" for line in lines)
)


def changed(old, new, path="a.py", language="Python"):
    return FileChange(path, language, diff(old.encode(), new.encode()), new_text=new.encode())


def code_of(word, file, column):
    """At the word's first place on an edited line."""
    (hunk,), (around,) = file.hunks, surroundings_of(file)
    start = 0
    for line in hunk.lines:
        text = as_model_text(line.text).encode()
        if line.origin != " " and word.encode() in text:
            return getattr(around, column)[start + text.index(word.encode())]
        start += len(text)
    raise AssertionError(word)


@pytest.mark.parametrize(
    ("path", "language", "header", "end"),
    [
        ("a.py", "Python", "async def load(path):", ""),
        ("a.c", "C", "static int load(char *path)\n{\nagain:", "}\n"),
        ("a.go", "Go", "func (s *Store) load(path string) error {", "}\n"),
        ("A.java", "Java", "  private void load(String path)\n      throws IOException {", "  }\n"),
        ("a.js", "JavaScript", "function load(path) {\n  if (path) {", "}}\n"),
        ("a.kt", "Kotlin", "private fun load(path: String) {", "}\n"),
    ],
)
def test_signature_is_that_of_the_function_around_the_edit(path, language, header, end):
    function = f"{header}\n{BODY}    last(1);\n{end}"
    old = function.replace("load", "earlier").replace("last", "other") + f"\n{function}"
    (around,) = surroundings_of(changed(old, old.replace("last(1)", "last(2)"), path, language))
    assert around.signature == header.partition("\n")[0].strip()


def test_code_after_a_function_has_no_signature():
    old = f"def load(path):\n{BODY}\n" + "".join(f"value{n} = {n}\n" for n in range(5))
    assert surroundings_of(changed(old, old + "more = 1\n"))[0].signature == ""


def test_names_are_told_apart_by_where_else_they_are_used():
    def usage(before="", after="", elsewhere=""):
        old = f"{elsewhere}\ndef load():\n{before}{BODY}{BODY}{after}"
        return code_of("total", changed(old, old.replace(BODY, f"{BODY}    total = 1\n", 1)), "usage")

    unread, use = usage(), "    use(total)\n"
    assert len({unread, usage(after=use), usage(before=use), usage(elsewhere=f"def other():\n{use}")}) == 4
    assert usage(after="    use(subtotal)  # total\n") == unread


def test_line_surprises_less_the_more_the_file_has_of_its_like():
    def surprise(old):
        return code_of("close", changed(old + BODY, f"{old}{BODY}    stream.close()\n"), "surprise")

    assert surprise("    stream.close()\n" * 3) < surprise("    close = stream\n" * 3) < surprise("    other()\n")


def test_patch_has_none():
    assert surroundings_of(changed("a\n", "b\n")._replace(new_text=b"")) == [NOT_KNOWN]


def test_signature_leads_the_window_and_only_for_a_model_that_reads_it():
    old = f"def load(path):\n{BODY}"
    files, released = [changed(old, f"{old}    done()\n")], load_bundle(PROJECT / "tests/released/bundle")
    (window,) = all_windows(encode_files(files, BUNDLE.vocabulary, ARCHITECTURE))
    assert [window.units.new[window.units.usage == SIGNATURE].tolist()] == BUNDLE.vocabulary.encode(["def load(path):"])
    (window,) = all_windows(encode_files(files, released.vocabulary, released.architecture))
    assert not window.units.usage.any()


@given(TEXTS, TEXTS, st.sampled_from([("a.py", "Python"), ("a.c", "C"), ("a.lua", "Lua")]))
def test_codes_fall_on_edited_lines_alone_in_any_text(old, new, kind):
    file = changed(old, new, *kind)
    for encoded in encode_files([file] if file.hunks else [], BUNDLE.vocabulary, ARCHITECTURE):
        origins = np.array([line.origin for line in encoded.hunk.lines])
        for units in (window.units[window.units.line >= 0] for window in encoded.windows):
            assert (units.usage < USAGES).all() and (units.surprise < SURPRISES).all()
            assert not units.usage[origins[units.line] == " "].any()
            assert not units.surprise[units.new == NULL].any()
