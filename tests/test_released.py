"""What users have stored opens whole. Version 0.4.0 wrote `released/` from toy data, and gave these figures."""

import json
import shutil

import pytest
from conftest import PROJECT, Folder, numbered, scored_paths
from histories import FIX_SUBJECT, GUARDED, UNGUARDED, import_commits, sized_history
from safetensors.numpy import load_file, save_file
from toy_data import train

from ccbert_hook.model.bundle import load_bundle
from model_training.corpus.layout import open_corpus
from model_training.dataset import Dataset

RELEASED = PROJECT / "tests/released"


@pytest.fixture
def project(tmp_path):
    return import_commits(tmp_path / "repo", sized_history(lambda lines: lines > 8))


@pytest.fixture
def shop(tmp_path):
    repo = import_commits(
        tmp_path / "repo", [(0, "Start", {"cart.py": UNGUARDED}), (1, FIX_SUBJECT, {"cart.py": GUARDED})]
    )
    repo.stage({"cart.py": UNGUARDED, "logo.png": b"\0"})
    return repo


def store(repo, name):
    source, folder = RELEASED / name, repo.path / ".git/ccbert"
    folder.mkdir(exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)


def risks(repo, *flags):
    """With history, and without."""
    return [repo.changes("scan", "HEAD~1", *flags, *more)[0]["risk"] for more in ([], ["--no-history"])]


def test_bundle_3(project):
    assert risks(project, "--model", RELEASED / "bundle") == pytest.approx([0.367632, 0.628425], rel=1e-4)


def test_adapted_model_1(project):
    store(project, "adapted")
    shutil.copytree(RELEASED / "bundle", project.path / "team")
    project.write({".ccbert.toml": "model = 'team'\n"})
    assert risks(project) == pytest.approx([0.801313, 0.852950], rel=1e-4)
    assert "model+2018-06-20, with 200 commits" in train(project, "export copy --with-exemplars").stdout
    assert (project.path / "copy/adaptation.json").read_text() == (RELEASED / "adapted/1/adaptation.json").read_text()
    assert train(project, "adapt --restore").stdout == "Restored model.\n"


def test_corpus_3_and_a_stopped_run(tmp_path):
    work = Folder(shutil.copytree(RELEASED, tmp_path / "work"))
    train(work, "pretrain --data corpus --steps 240 --out stopped")
    log = (work.path / "stopped/log.jsonl").read_text().splitlines()
    assert log[0] == (RELEASED / "stopped/log.jsonl").read_text().splitlines()[0]  # so it did not start again
    assert json.loads(log[-1])["validation_score"] == pytest.approx(-11.545, rel=0.01)
    train(work, "finetune defect --data corpus --init bundle --steps 2 --out model")
    assert json.loads((work.path / "model/metrics.json").read_text())["mean"]["commits"] == 185


def test_stopped_fine_tuning_goes_on_from_its_weights(tmp_path):
    work = Folder(shutil.copytree(RELEASED, tmp_path / "work"))
    stopped = {f"weights/{name}": w + 1 for name, w in load_file(RELEASED / "bundle/weights.safetensors").items()}
    (work.path / "model").mkdir()
    save_file({name: w.astype("f4") for name, w in stopped.items()}, work.path / "model/checkpoint.safetensors")
    train(work, "finetune defect --data corpus --init bundle --steps 2 --out model")
    assert load_bundle(work.path / "model").weights["tokens"] == pytest.approx(stopped["weights/tokens"], abs=0.01)


def test_corpus_3_gives_each_commit_its_line():
    data = Dataset.of_role(open_corpus(RELEASED / "corpus"), "train", "cpu")
    data = data.subset(data.labelled)
    assert (data["window.lines"] == (data.windows.lengths > 0)).all()
    assert (data["line.blamed"] == data["window.blamed"][data.windows.lengths > 0]).all()
    assert data["line.blamed"].any()


def test_levels_1(project):
    store(project, "levels-7d7b443c.json")
    assert "high from risk 15.3%, elevated from risk 13.4%" in project.ccbert("doctor").stdout
    rate = project.changes("scan", "HEAD~1")[0]["rate"]
    assert rate == {"buggy": 17, "commits": 147, "of_all": pytest.approx(42 / 172), "horizon_days": 180}


def test_settings_1(repo):
    shutil.copytree(RELEASED / "bundle", repo.path / "team")
    settings = """
        format = 1
        include = ["src/"]
        exclude = "old/"
        fail_on = "high"
        high_percent = 2.5
        elevated_percent = 0
        horizon_days = 90
        fix_pattern = 'BUG-1'
        model = "team"
        device = "cpu"
    """
    repo.stage({".ccbert.toml": settings, **dict.fromkeys(["src/a.py", "src/old/b.py", "c.py"], numbered(1))})
    assert (
        ".ccbert.toml: include = ['src/'], exclude = ['old/'], fail_on = high, high_percent = 2.5,"
        " elevated_percent = 0, horizon_days = 90, fix_pattern = BUG-1, model = team, device = cpu\n"
    ) in repo.ccbert("doctor", check=True).stdout
    assert scored_paths(repo.changes("check", "--fail-on=never")[0]) == ["src/a.py"]


def test_dismissals_1(shop):
    assert shop.staged()["level"] == "elevated"
    store(shop, "dismissed")
    assert shop.ccbert("dismiss", "--list").stdout == "191f4a718b8f  private  cart.py  Never empty\n"
    staged = shop.staged()
    assert (staged["level"], staged["hunks"][0]["findings"]) == ("low", [])


def assert_holds(report, released):
    """Fields may be added."""
    if isinstance(released, dict):
        for name, value in released.items():
            assert_holds(report[name], value)
    elif isinstance(released, list):
        for ours, theirs in zip(report, released, strict=True):
            assert_holds(ours, theirs)
    else:
        assert report == (pytest.approx(released, rel=1e-4) if isinstance(released, float) else released)


def test_json_report_1(shop):
    report = shop.ccbert("check", "--format=json", check=True).stdout
    released = json.loads((RELEASED / "report.json").read_text())
    assert released["changes"][0]["hunks"][0]["findings"].pop()["kind"] == "looks-like-unfix"  # a kind that is gone
    assert_holds(json.loads(report), released)
