"""Label files as people save them, and finding their commits."""

import json

import numpy as np
import pytest
from conftest import new_repository
from toy_data import import_history, patch_calling

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import load_bundle
from model_training.evaluation.baselines import past_defect_rates
from model_training.labelled.encoding import encode_set
from model_training.labelled.folds import folds_of
from model_training.labelled.label_file import read_commit_labels, read_patch_labels
from model_training.labelled.stable import label_by_trailers

BUNDLE = load_bundle()
SAVED_AS = {
    "bom and crlf": "\ufeffcommit,label\r\n{a},1\r\n{b},0\r\n",
    "semicolons": "commit;label\n{a};1\n{b};0\n",
    "tabs": "commit\tlabel\n{a}\t1\n{b}\t0",
    "pipes": "commit | label\n{a} | 1\n{b} | 0\n",
    "blank rows": "\ncommit,label\n\n{a},1\n,\n{b},0\n\n",
    "upper case": "COMMIT,Label\n{A},TRUE\n{B},FALSE\n",
    "short hashes": "commit,label\n{a:.7},1\n{b:.12},0\n",
    "other headings": "_id,note,bug\n{a},x,1.0\n{b},,0e+00\n",
    "quoted and padded": '"commit", "label"\n"{a}", "1"\n {b} , 0 \n',
    "title rows": "sep=;\n2024 labels\nlabel;commit;;\n1;{a};;\n0;{b};;\n",
    "comments": "pull,commit,label\n# checked, twice, by script\n#1,{a},1\n#2,{b},0\n",
    "no header": "{a},1\n{b},0\n",
    "patchnet": "{a}: true\n{b}: false\n",
    "json lines": '{{"Commit": "{a}", "label": true}}\n\n{{"commit": "{b}", "label": 0}}\n',
    "listed twice": "commit,label\n{a},1\n{b},0\n{a:.8},1\n",
}


@pytest.fixture
def commits(repo):
    a, b = repo.commit({"a.py": "x = 1\n"}), repo.commit({"pom.xml": "<version>2</version>\n"})
    return {"a": a, "b": b, "A": a.upper(), "B": b.upper()}


def encoded(repo, text, task="defect", repositories=None):
    path = repo.path.parent / "labels.csv"
    path.write_bytes(text.encode())
    return encode_set(task, path, [str(repo.path)] if repositories is None else repositories, path.parent, BUNDLE, None)


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_untidy_file_reads_as_the_clean_one(repo, commits, text):
    clean = encoded(repo, "commit,label\n{a},1\n{b},0\n".format(**commits))
    assert (clean.listing.ids, clean.labels.tolist()) == ([commits["a"], commits["b"]], [True, False])
    assert clean.has_text.all()
    assert encoded(repo, text.format(**commits)).checksum == clean.checksum


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("verdict,commit\n1,{a}\n", "no rows"),
        ("commit,label\n{a},1\n{b},\n", "line 3, has no `label`"),
        ("commit,label\n{a},maybe\n", "line 2: the label is 'maybe'"),
        ("commit,label,split\n{a},1,train\n{b},0,\n", "line 3: the split"),
        ("commit,label\n{a},1,0\n", "more cells than columns"),
        ('commit,label,la\n{a},1,"1,234"\n', "`la` is '1,234'"),
        ("commit,label\n{a},1\n{a:.9},0\n", "listed twice"),
        ("commit,label\n1234567,1\n", "--repo"),
        ("c\0o\0m\0", "UTF-16"),
    ],
)
def test_faulty_file_is_refused_with_the_cause(repo, commits, text, message):
    with pytest.raises(CcbertError, match=message):
        encoded(repo, text.format(**commits))


def test_measures_are_read_but_not_the_one_from_the_message(tmp_path):
    (tmp_path / "l.csv").write_text("commit;label;entropy;fix;age;la\nabcd;1;0,3912;1;19,082;NaN\n")
    assert read_commit_labels(tmp_path / "l.csv")[0].measures == {"entropy": 0.3912, "age": 19.082}


def test_commits_that_cannot_be_found_or_read_are_named(repo, commits, tmp_path, capsys):
    newest = repo.commit({"a.py": "x = 2\n"})
    repo.git("clone", "-q", "--depth=2", repo.path.as_uri(), tmp_path / "shallow")
    text = f"commit,label\n{commits['a']},1\n{commits['b']},0\n{newest},1\n1.23E+10,0\nHEAD,0\n"
    examples = encoded(repo, text, repositories=[str(tmp_path / "shallow")])
    assert examples.listing.ids == [newest]
    examples.report_not_found(tmp_path)
    assert "4 of 5 could not be found or read" in capsys.readouterr().err
    listed = (tmp_path / "not_found.csv").read_text().splitlines()[1:]
    assert [row.split(",")[0] for row in listed] == [commits["a"], "1.23e+10", "head", commits["b"]]
    assert "shallow" in listed[-1]


def test_damaged_first_row_is_not_taken_for_a_title(repo, commits):
    examples = encoded(repo, "1.23E+10,0\n{a},1\n{b},0\n".format(**commits))
    assert list(examples.listing.not_found) == ["1.23e+10"]


def test_rows_name_their_repositories(repo, commits, tmp_path):
    ivy = new_repository(tmp_path / "apache/ant-ivy").commit({"A.java": "class A {}\n"})
    text = f"project,commit,label\nant-ivy,{ivy},1\n{repo.path},{commits['a']},0\n,{commits['b']},0\n"
    assert encoded(repo, text, repositories=[]).listing.ids == [ivy, commits["a"], commits["b"]]


def test_trailers_label_small_commits_in_equal_numbers(tmp_path):
    marked, names_its_bug = "net: fix\n\nCc: stable@example.org", "net: fix\n\nFixes: 0123456789ab"
    messages = ["before the trailer", marked, names_its_bug, "feature", marked, marked, "another"]
    texts = [f"x = {number}\n" for number in range(len(messages))]
    texts[-1] += "y = 0\n" * 100
    repository = import_history(tmp_path / "r", list(zip(range(len(texts)), messages, texts, strict=True)))
    message_of = dict(zip(repository.git("rev-list", "--reverse", "HEAD").split(), messages, strict=True))
    rows = label_by_trailers(repository.path)
    assert sorted((message_of[row.id], row.label) for row in rows) == [("feature", False), (marked, True)]


def patch_set(repo, paths=("src/app.py",)):
    rows = [
        {"diff": patch_calling("f", n % 40, paths[n % len(paths)]), "label": n % 2, "bug": f"bug-{n % 7}"}
        for n in range(80)
    ]
    return encoded(repo, "".join(json.dumps(row) + "\n" for row in rows), "patch-correctness")


def test_file_names_never_reach_the_model(repo):
    plain, telling = patch_set(repo), patch_set(repo, ("incorrect/tests/Foojava", "correct/vendor/x.lock"))
    assert plain.has_text.all()
    for name in ("unit.old", "unit.new", "unit.action", "change.windows"):
        assert (plain.columns[name] == telling.columns[name]).all()


@pytest.mark.parametrize("by_bug", [False, True])
def test_folds_score_each_patch_once_and_keep_groups_apart(repo, by_bug):
    examples = patch_set(repo)
    groups = examples.listing.bugs if by_bug else examples.listing.change_keys
    assert len(set(groups)) == (7 if by_bug else 40)
    folds = folds_of(examples, "patch-correctness", by_bug)
    assert len(folds) == 5
    assert sorted(one for fold in folds for one in fold.test) == list(range(80))
    for fold in folds:
        assert sum(len({groups[one] for one in part}) for part in fold) == len(set(groups))


def test_commits_without_a_split_are_divided_by_time(tmp_path):
    repository = import_history(tmp_path / "r", [(day, "Change", f"x = {day}\n") for day in range(40)])
    newest_first = repository.git("rev-list", "HEAD").split()
    examples = encoded(repository, "".join(f"{commit},{n % 2}\n" for n, commit in enumerate(newest_first)))
    (fold,) = folds_of(examples, "defect")
    assert [sorted(part) for part in fold] == [list(range(10, 40)), [8, 9], list(range(8))]


def test_patches_may_come_as_csv(tmp_path):
    (tmp_path / "p.csv").write_text(f'Label,Diff\ncorrect,"{patch_calling("f")}"\n')
    (row,) = read_patch_labels(tmp_path / "p.csv")
    assert (row.label, row.diff) == (True, patch_calling("f"))


def test_history_measures_read_no_held_out_label_and_not_a_commits_own(tmp_path):
    repository = import_history(tmp_path / "r", [(day, "Change", f"x = {day}\n") for day in range(40)])
    commits = repository.git("rev-list", "--reverse", "HEAD").split()

    def rates(buggy):
        examples = encoded(repository, "".join(f"{commit},{int(n in buggy)}\n" for n, commit in enumerate(commits)))
        return past_defect_rates(examples, folds_of(examples, "defect")[0])

    assert (rates({10}) == rates({10, 31, 35})).all()
    assert np.flatnonzero((rates({10}) != rates({20})).any(axis=1)).tolist() == list(range(11, 21))
