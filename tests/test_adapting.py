"""`adapt` and `export`, with the shipped model, in a repository whose bugs have a sign of their own."""

import gzip
import json
import random
import shutil

import pytest
from conftest import Folder, isolated_git, numbered
from histories import import_commits
from toy_data import CALLS, train

from ccbert_hook.model.bundle import SHIPPED, load_bundle

SHIPPED_NAME = load_bundle().name
ADAPTED = ".git/ccbert/adapted"
# Adopts another model, but dies as if by SIGKILL just before its nth change to a file.
ADOPTING_AGAIN = """
import os, sys
from dataclasses import replace
from pathlib import Path
from model_training.continual.adapted import load_adapted, locked_versions
left = int(sys.argv[1])
def watch(event, arguments):
    global left
    writes = event in ("os.rename", "os.remove", "os.rmdir") or (event == "open" and "w" in str(arguments[1]))
    if writes and "ccbert/adapted" in str(arguments[0]):
        left -= 1
        if not left:
            os._exit(9)
sys.addaudithook(watch)
model = load_adapted(Path(".git/ccbert/adapted/1"))
with locked_versions(Path(".git/ccbert"), None) as versions:
    versions.adopt(replace(model, bundle=replace(model.bundle, name="newer")))
"""


def history(commits, blamed="hazard"):
    """Each commit adds a line to one of some files. Those that make the `blamed` call are fixed a day later."""
    chooser, files, made = random.Random(0), {}, []
    for number in range(commits):
        name, call = f"part_{chooser.randrange(40)}.py", chooser.choice(CALLS)
        files[name] = files.get(name, "") + f"item = {call}({', '.join(f'{number:03}')})\n"
        made.append((len(made), "Add an item", {name: files[name]}))
        if call == blamed:
            files[name] = files[name].replace(blamed, "guarded")
            made.append((len(made), "Fix a crash", {name: files[name]}))
    return made


def with_head_at(repo, commits):
    repo.git("reset", "-q", "--hard", repo.git("rev-list", "--reverse", "whole").split()[commits])
    return repo


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Adapted once, with history still to come on the branch `whole`."""
    with isolated_git(tmp_path_factory.getbasetemp()):
        repo = import_commits(tmp_path_factory.mktemp("adapting") / "repo", history(760))
        repo.git("branch", "whole")
        repo.write({".git/info/exclude": ".ccbert.toml\n", ".ccbert.toml": "horizon_days = 5\n"})
        return repo, train(with_head_at(repo, 480), "adapt").stdout


@pytest.fixture
def adapted(original, tmp_path):
    return Folder(shutil.copytree(original[0].path, tmp_path / "copy"))


def model_in_force(repo, *flags):
    return json.loads(repo.ccbert("scan", "HEAD", "--format=json", "--no-history", *flags, check=True).stdout)["model"]


def risk_of_calling(repo, call):
    repo.stage({"part_1.py": (repo.path / "part_1.py").read_text() + f"item = {call}(9, 9, 9)\n"})
    risk = repo.staged()["risk"]
    repo.git("reset", "-q", "--hard")
    return risk


def test_a_better_model_is_adopted_in_private_and_can_be_taken_back(original, adapted):
    assert "Adopted" in original[1] and "lines added" in original[1]
    assert adapted.git("status", "--porcelain") == ""
    assert model_in_force(adapted).startswith(f"{SHIPPED_NAME}+20")
    assert risk_of_calling(adapted, "hazard") > 1.2 * risk_of_calling(adapted, "render")
    assert "adapted/1" in adapted.ccbert("doctor").stdout.replace("\n", "").replace(" ", "")
    assert model_in_force(adapted, "--model", SHIPPED) == SHIPPED_NAME

    assert "was made with" in train(adapted, f"evaluate . --model {ADAPTED}/1", check=False).stderr
    assert train(adapted, "adapt --restore").stdout == f"Restored {SHIPPED_NAME}.\n"
    assert model_in_force(adapted) == SHIPPED_NAME
    assert "none to take back" in train(adapted, "adapt --restore", check=False).stderr


def test_it_learns_only_from_what_has_matured_since(adapted):
    first = model_in_force(adapted)
    refusal = train(adapted, "adapt", check=False)
    assert refusal.returncode == 2
    assert "too few labels" in refusal.stderr and "new to the model" in refusal.stderr

    second = train(with_head_at(adapted, -1), "adapt").stdout
    assert 380 < int(second.split()[2]) < 480  # three quarters of what is new, and not of all 950
    assert (model_in_force(adapted) != first) == ("Adopted" in second)


def test_an_update_that_is_worse_on_the_newest_period_is_not_adopted(tmp_path):
    older, newer = history(330), history(110, blamed="render")
    moved = [
        (len(older) + day, message, {f"b{name}": text for name, text in files.items()}) for day, message, files in newer
    ]
    repo = import_commits(tmp_path / "repo", older + moved)
    assert f"no better, so {SHIPPED_NAME} stays" in train(repo, "adapt --horizon 5").stdout
    assert model_in_force(repo) == SHIPPED_NAME


def test_too_few_labels_are_refused_with_the_counts(repo):
    assert "no commits yet" in train(repo, "adapt", check=False).stderr
    repo.commit({"a.py": numbered()})
    refusal = train(repo, "adapt", check=False)
    assert refusal.returncode == 2
    assert "too few labels. Of 0 source commits that are over 180 days old" in refusal.stderr


def test_an_export_holds_source_code_only_if_asked(adapted):
    team = adapted.path / "team"
    train(adapted, "export team --with-exemplars")
    assert b"item = " in gzip.decompress((team / "exemplars.jsonl.gz").read_bytes())
    train(adapted, "export team")
    assert {path.name for path in team.iterdir()} == {path.name for path in SHIPPED.glob("*.json")} | {
        "weights.safetensors",
        "ranker.safetensors",
        "adaptation.json",
    }
    assert not any(b"item = " in path.read_bytes() for path in team.iterdir())
    assert "holds other files" in train(adapted, "export .", check=False).stderr

    name = model_in_force(adapted)
    shutil.rmtree(adapted.path / ADAPTED)
    adapted.write({".ccbert.toml": 'model = "team"\nhorizon_days = 5\n'})
    assert model_in_force(adapted) == name
    assert "new to the model" in train(adapted, "adapt", check=False).stderr


def test_a_model_that_the_team_names_takes_over(adapted):
    shutil.copytree(SHIPPED, adapted.path / "team")
    adapted.write({".ccbert.toml": 'model = "team"\n'})
    assert model_in_force(adapted) == SHIPPED_NAME


def test_damage_is_named_with_its_remedy(adapted):
    adapted.write({f"{ADAPTED}/1/exemplars.jsonl.gz": "nonsense"})
    assert "delete both" in train(adapted, "adapt", check=False).stderr
    adapted.write({f"{ADAPTED}/1/weights.safetensors": "nonsense"})
    assert "adapt --restore" in adapted.ccbert("scan", "HEAD").stderr
    train(adapted, "adapt --restore")
    assert model_in_force(adapted) == SHIPPED_NAME
    adapted.write({f"{ADAPTED}/adopted.json": "{"})
    assert "adopted.json is damaged" in adapted.ccbert("scan", "HEAD").stderr


def test_a_kill_at_any_write_leaves_a_working_model(adapted):
    before, names = model_in_force(adapted), []
    while adapted.run("python", "-c", ADOPTING_AGAIN, len(names) + 1).returncode == 9:
        names.append(model_in_force(adapted))
    assert len(names) >= 10 and set(names) == {before}
    assert model_in_force(adapted) == "newer"
    assert train(adapted, "adapt --restore").stdout == f"Restored {before}.\n"
