"""`learn`, the budget of warnings, `backtest` and the settings that they read."""

import json
import shutil
from collections import Counter
from contextlib import closing
from html.parser import HTMLParser

import numpy as np
import pytest
from conftest import Folder, isolated_git, long_source, numbered
from histories import HOSTILE, START, UNGUARDED, import_commits, sized_history, with_a_fix
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from ccbert_hook.backtest import metrics
from ccbert_hook.backtest.comparison import Backtest, Case, Comparison, backtest
from ccbert_hook.backtest.metrics import Estimate
from ccbert_hook.backtest.replay import Replay
from ccbert_hook.backtest.wording import verdict
from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy.levels import MIN_COMMITS, Sample, learnt_levels
from ccbert_hook.policy.settings import Settings


@pytest.fixture(scope="module")
def learnt_once(tmp_path_factory):
    with isolated_git(tmp_path_factory.getbasetemp()):
        repo = import_commits(tmp_path_factory.mktemp("learnt") / "repo", sized_history(lambda lines: lines > 8))
        repo.before = repo.changes("scan", "HEAD~500..HEAD")
        repo.said = repo.ccbert("learn", check=True).stdout
    return repo


@pytest.fixture
def learnt(learnt_once, tmp_path):
    return Folder(shutil.copytree(learnt_once.path, tmp_path / "copy"))


def levels(changes):
    return Counter(change["risk_level"] for change in changes if change["risk"] is not None)


def test_levels_keep_to_the_budget_and_leave_risk_alone(learnt_once, learnt):
    after = learnt.changes("scan", "HEAD~500..HEAD")
    assert [change["risk"] for change in after] == [change["risk"] for change in learnt_once.before]
    total = levels(after).total()
    assert (levels(after)["high"], levels(after)["elevated"]) == (total * 5 // 100, total * 10 // 100)
    assert levels(after) != levels(learnt_once.before)
    assert f"newest {total} commits" in learnt_once.said

    learnt.write({"pyproject.toml": "[tool.ccbert]\nhigh_percent = 20\nelevated_percent = 0\n"})
    assert levels(learnt.changes("scan", "HEAD~500..HEAD")) == {"high": total // 5, "low": total - total // 5}


def test_warning_gives_the_rate_measured_here(learnt):
    learnt.stage(long_source())
    assert "Too few labels here, so that is the shipped rate" in learnt.ccbert("check").stdout  # under 20 are `high`
    learnt.write({".ccbert.toml": "high_percent = 15\n"})
    changes = learnt.changes("scan", "HEAD~500..HEAD")
    high = [at for at, change in enumerate(changes) if change["level"] == "high"]
    fixed = sum(changes[at - 1]["subject"].startswith("Fix") for at in high)
    rate = learnt.staged()["rate"]
    assert (rate["buggy"], rate["commits"], rate["horizon_days"]) == (fixed, len(high), 180)
    report = learnt.ccbert("check").stdout
    assert "riskiest 15%" in report
    assert f"of {len(high)} high commits here needed a fix within 180 days" in report
    assert "typical" in learnt.ccbert("check", "--no-history").stdout


def test_a_finding_is_outside_the_budget_and_quotes_no_rate(learnt):
    with_a_fix(learnt)
    learnt.stage({"cart.py": UNGUARDED, ".ccbert.toml": "high_percent = 0\nelevated_percent = 0\n"})
    assert learnt.ccbert("check", "--fail-on=elevated").returncode == 1
    assert "needed a fix" not in learnt.ccbert("check").stdout


def test_levels_need_no_labels(learnt):
    assert "Too few labels" in learnt.ccbert("learn", "--horizon", "3000", check=True).stdout
    learnt.stage(long_source())
    assert "In the riskiest 5% here. Too few labels" in learnt.ccbert("check").stdout


def test_levels_outlast_the_index_and_their_damage_is_told(learnt):
    learnt.stage(long_source())
    (learnt.path / ".git/ccbert/history-4.sqlite").unlink()
    learnt.ccbert("learn", "--index-only", check=True)
    assert "riskiest" in learnt.ccbert("check").stdout
    next((learnt.path / ".git/ccbert").glob("levels-*")).write_text("{")
    done = learnt.ccbert("check", check=True)
    assert ("riskiest" in done.stdout, "shipped levels apply" in done.stderr) == (False, True)


def test_young_repository(repo):
    assert "no commits yet" in repo.ccbert("learn").stderr
    repo.commit({"a.py": numbered()})
    assert "Kept the shipped levels" in repo.ccbert("learn", check=True).stdout
    assert "Too little history" in repo.ccbert("backtest", "--html", check=True).stdout
    assert "Too little history" in (repo.path / "backtest.html").read_text()
    assert repo.ccbert("backtest", "--html", "absent/page.html").returncode == 2


@given(
    st.lists(st.sampled_from([0.1, 0.5]) | st.floats(0, 1), min_size=MIN_COMMITS),
    st.integers(0, 50),
    st.integers(0, 50),
)
def test_risk_keeps_to_the_budget_and_no_budget_hides_a_finding(risks, high, elevated):
    sample = Sample(np.array(risks), np.empty(0), np.empty(0), 180)
    levels = sample.levels(Settings(high_percent=high, elevated_percent=elevated))
    assert (levels.steps(risks) == 2).sum() <= len(risks) * high / 100
    assert (levels.steps(risks) == 1).sum() <= len(risks) * elevated / 100
    assert (levels.steps(risks, has_finding=True) == levels.steps(risks).clip(1)).all()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_backtest(learnt, tmp_path):
    report = json.loads(learnt.ccbert("backtest", "--format=json", "--html", tmp_path / "page.html", check=True).stdout)
    changes = learnt.changes("scan", "HEAD~500..HEAD")[::-1]
    buggy = [following["subject"].startswith("Fix") for following in changes[MIN_COMMITS + 1 :]]
    risks = [change["risk"] for change in changes[MIN_COMMITS:-1]]
    assert (report["commits"], report["buggy"]) == (len(buggy), sum(buggy))
    auc = report["figures"]["auc"]
    assert auc["model"]["value"] == pytest.approx(roc_auc_score(buggy, risks))
    assert auc["model"]["low"] < auc["model"]["value"] <= auc["model"]["high"]
    assert auc["lines_added"]["value"] == 1  # size alone decides in this history, so nothing can beat it
    assert report["verdict"] in ("same", "worse")

    page = Page((tmp_path / "page.html").read_text())
    assert (page.tags["svg"], page.tags["script"], page.attributes & {"src", "href"}) == (4, 0, set())
    assert page.tags["pre"] >= 1
    assert HOSTILE in page.text
    assert report["message"] in page.text


def test_backtest_says_when_the_warnings_are_worthless(tmp_path):
    repo = import_commits(tmp_path / "repo", sized_history(lambda lines: lines in (2, 3, 4, 5)))
    report = repo.ccbert("backtest", check=True).stdout
    assert "Do not rely on its risk." in " ".join(report.split())
    assert max(map(len, report.splitlines())) <= 80


@pytest.mark.parametrize(
    ("lead", "word"), [((0.05, 0.01, 0.09), "better"), ((0.05, -0.01, 0.09), "same"), ((-0.05, -0.09, -0.01), "worse")]
)
def test_verdict_goes_by_the_interval(lead, word):
    cases = [Case(n, None, "a fix" if n % 2 else None, set(), None, 0) for n in range(100)]
    auc = Comparison(Estimate(0.7, 0.6, 0.8), None, Estimate(*lead))
    assert verdict(Backtest(180, cases, {"auc": auc, "precision": Comparison(None, None, None)})).word == word


def test_backtest_sets_the_levels_that_learn_would_have(tmp_path):
    """Sweeps count for `learn` though they have no label, and a side branch does not know what main has done."""
    *commits, later = sized_history(lambda lines: lines > 8)
    sweeps = [(250, "Import", {f"big{n}/{part}.py": f"x = {n}\n" for part in range(101)}) for n in range(3)]
    repo = import_commits(tmp_path / "repo", sorted(commits + sweeps, key=lambda commit: commit[0]))

    def on(day):
        return {"GIT_COMMITTER_DATE": f"{START + 86400 * day} +0000"}

    on_main = repo.git("rev-parse", "HEAD~2")
    repo.git("checkout", "-qb", "side", "HEAD~30")
    on_side = repo.commit({"side.py": numbered(3)}, env=on(600))
    repo.git("merge", "main", env=on(601))
    head = repo.commit(later[2], env=on(900))
    settings = Settings(high_percent=15, elevated_percent=20, horizon_days=9)
    with (
        closing(Repository(repo.path)) as repository,
        closing(Pipeline(settings, repository, [head], Need.CURRENT)) as pipeline,
    ):
        result = backtest(Replay(pipeline, repository, pipeline.history, head), 3000, settings)
    tested = {case.commit.id: case.levels for case in result.cases}
    assert tested[on_main] != tested[on_side]
    for commit in (on_main, on_side):
        repo.git("checkout", "-q", f"{commit}~1")
        repo.ccbert("learn", "--horizon=9", check=True)
        learnt = learnt_levels(repo.path / ".git/ccbert", load_bundle(), settings)
        assert (learnt.high, learnt.elevated) == pytest.approx(tested[commit][:2], rel=1e-4)
        assert learnt.rates == tested[commit].rates != {}


def test_metrics_on_a_worked_example():
    scores, buggy, lines, once = np.array([[0.9, 0.5, 0.5, 0.1], [1, 0, 1, 0], [10, 20, 20, 50], [1, 1, 1, 1]])
    assert metrics.auc(scores, buggy)(once) == 0.875
    assert metrics.gain_at(0.2, metrics.gains(scores, lines, buggy))(once) == 0.625
    assert metrics.calibration_error(scores, buggy)(once) == pytest.approx(0.05)
    assert metrics.estimate(metrics.auc(scores, buggy * 0), 4) is None


def test_settings_as_windows_saves_them_and_a_pyproject_that_is_not_ours(learnt):
    learnt.stage(long_source() | {"pyproject.toml": "[not toml"})
    assert "riskiest 5%" in learnt.ccbert("check", check=True).stdout
    learnt.write({".ccbert.toml": "\ufeff# Ours\r\nhigh_percent = 7.5\r\n"})
    assert "riskiest 7.5%" in learnt.ccbert("check", check=True).stdout
