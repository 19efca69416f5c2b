"""Line origins against `git blame`, on random histories with branches, merges and renames."""

import random
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need
from ccbert_hook.history.access import History
from ccbert_hook.history.provenance import Ancestry, commit_of


def edit(repo, chooser, tag, half):
    """Each branch keeps to its half of the file, so that merges are clean."""
    (path,) = repo.path.glob("*.py")
    lines = path.read_text().splitlines(keepends=True)
    middle = lines.index("middle = 0\n")
    at = chooser.randrange(middle - 8) if half == 0 else chooser.randrange(middle + 5, len(lines))
    lines[at : at + chooser.randrange(3)] = [f"{tag}_{n} = call({n})\n" for n in range(chooser.randrange(1, 4))]
    return repo.commit({path.name: "".join(lines)})


def origins_by_index(repo, commit):
    with closing(Repository(repo.path)) as repository:
        _, _, blob, path = repo.git("ls-tree", commit).split()
        with closing(History(repository, "", [commit], Need.CURRENT)) as history:
            past = history.past([commit])
            origins = past.index.provenance.origins(past.version(path, blob))
            return path, [past.index.commit(commit_of(one)).id for one in origins]


@pytest.mark.parametrize("seed", range(3))
def test_origins_agree_with_git_blame(repo, seed):
    chooser = random.Random(seed)
    commits = [repo.commit({"a.py": "".join(f"start_{n} = {n}\n" if n != 30 else "middle = 0\n" for n in range(60))})]
    for turn in range(4):
        repo.git("checkout", "-qB", "side")
        commits += [edit(repo, chooser, f"side_{turn}_{n}", 0) for n in range(chooser.randrange(1, 5))]
        if chooser.random() < 0.5:
            repo.git("mv", next(repo.path.glob("*.py")).name, f"renamed_{turn}.py")
            commits.append(repo.commit())
        repo.git("checkout", "-q", "main")
        commits += [edit(repo, chooser, f"main_{turn}_{n}", 1) for n in range(chooser.randrange(3))]
        repo.git("merge", "--no-ff", "side")
    commits += [edit(repo, chooser, f"late_{n}", n % 2) for n in range(36)]  # past the longest stored chain
    for commit in [*chooser.sample(commits, 8), commits[-1]]:  # indexed piecemeal, in no order
        path, origins = origins_by_index(repo, commit)
        assert origins == [row.split()[0] for row in repo.git("blame", "-l", "--root", commit, "--", path).splitlines()]


@given(st.lists(st.sets(st.integers(1, 30)), max_size=4))
def test_ancestries_are_sets(sets):
    parts = []
    for numbers in sets:
        parts.append(Ancestry())
        for number in sorted(numbers):
            parts[-1] = parts[-1].with_newest(number)
    union = Ancestry(bytes(Ancestry.union(parts)))
    assert {number for number in range(33) if number in union} == set().union(*sets)
