"""Corpora from folders of diffs, and from earlier formats."""

import json
import lzma
import mmap

import numpy as np
import pytest
from conftest import Folder
from toy_data import patch_calling, train

from ccbert_hook.model.bundle import load_bundle
from model_training.corpus import diffs
from model_training.corpus.build import build_corpus
from model_training.corpus.layout import map_shard, open_corpus
from model_training.corpus.manifest import Source
from model_training.corpus.repeats import mark_repeats
from model_training.dataset import Dataset


def megadiff(numbers):
    """Megadiff's diffs hold whole files as context."""
    context = "".join(f" int field{line};\n" for line in range(200))
    header = "diff --git a/A.java b/A.java\n--- a/A.java\n+++ b/A.java\n@@ -1,401 +1,401 @@\n"
    return {
        f"2/{place:040x}.diff.xz": lzma.compress(f"{header}{context}-run();\n+run({number});\n{context}".encode())
        for place, number in enumerate(numbers)
    }


def test_megadiff_and_plain_diffs_train_an_encoder(tmp_path):
    work = Folder(tmp_path)
    Folder(tmp_path / "megadiff").write(megadiff(range(30)) | {"2/cut.diff.xz": lzma.compress(b"x" * 99)[:-9]})
    Folder(tmp_path / "plain").write(
        {f"{n}.PATCH": patch_calling("f", n % 10) for n in range(12)} | {"empty.diff": "", "README": "About"}
    )
    done = train(work, "corpus megadiff plain --out data --preset tiny")
    assert "40 distinct training windows" in done.stdout
    assert "Left out 2 of the diffs" in done.stderr
    cut, empty = (tmp_path / "data/unread.txt").read_text().splitlines()
    assert "cut.diff.xz" in cut
    assert "empty.diff holds no unified diff" in empty
    data = Dataset.of_role(open_corpus(tmp_path / "data"), "train", "cpu")
    assert data["window.length"].max() < 100

    train(work, "pretrain --data data --out encoder --steps 6 --without mep --without MOP")
    logged = json.loads((tmp_path / "encoder/log.jsonl").read_text().splitlines()[-1])
    assert {name for name in logged if name.startswith("masked")} == {"masked_unit", "masked_new"}


@pytest.fixture
def in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(diffs, "DIFFS_PER_PART", 4)
    Folder(tmp_path / "many").write(megadiff([0, 1, 2, 3, 4, 5, 0, 1, 6, 7]))
    Folder(tmp_path / "held").write(megadiff([7]))
    sources = [Source(str(tmp_path / "many"), "train"), Source(str(tmp_path / "held"), "validation")]
    return lambda: build_corpus(sources, tmp_path, tmp_path / "data", load_bundle())


def test_repeats_across_shards_are_marked_and_follow_the_files(in_parts, tmp_path):
    corpus = in_parts()
    assert mark_repeats(corpus) == (7, 3)
    assert np.flatnonzero(Dataset.of_role(corpus, "train", "cpu")["window.repeated"]).tolist() == [6, 7, 9]
    first, second, _ = corpus.shard_paths(*corpus.repositories("train"))
    assert isinstance(map_shard(first)["unit.new"].base, mmap.mmap)

    untouched = second.stat().st_mtime_ns
    Folder(tmp_path / "many").write(megadiff([1000]))
    assert mark_repeats(in_parts()) == (8, 2)
    assert second.stat().st_mtime_ns == untouched


def test_batches_span_shards(in_parts):
    corpus = in_parts()
    batch = Dataset.of_role(corpus, "train", "cpu").windows.load(np.array([7, 1, 9])).batch
    assert batch.new[0].equal(batch.new[1])
    assert not batch.new[0].equal(batch.new[2])


def test_folder_of_neither_kind_is_refused(tmp_path):
    Folder(tmp_path / "notes").write({"a.txt": "text"})
    done = train(Folder(tmp_path), "corpus notes --out data", check=False)
    assert done.returncode == 2
    assert "neither a git repository" in done.stderr
