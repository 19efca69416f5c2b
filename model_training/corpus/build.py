"""Reads, then encodes, clones and folders of diffs. A stopped build resumes; what has changed is read again."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.process import Git, GitError
from ccbert_hook.history import database
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.lineage import SHORT_DIGITS
from ccbert_hook.text import printable
from model_training.corpus.diffs import is_folder_of_diffs, parts_of, read_diffs
from model_training.corpus.examples import Example, write_examples
from model_training.corpus.layout import (
    FORMAT,
    Corpus,
    file_stem,
    is_corpus,
    open_corpus,
    repeats_path,
    with_surroundings,
)
from model_training.corpus.manifest import Source
from model_training.corpus.mining import mine_clone
from model_training.corpus.shards import write_shard
from model_training.corpus.vocabulary import build_vocabulary
from model_training.presets import PRESETS
from model_training.workers import in_parallel

_Job = Callable[[], None]


def build_corpus(
    sources: Sequence[Source], clones: Path, folder: Path, model: Bundle | str, to_evaluate: bool = False
) -> Corpus:
    """`model` is the bundle to encode for, or the name of a preset that gets a new vocabulary.

    To evaluate a bundle, changes are encoded just as it reads them, and the corpus's other sources are kept.
    """
    started = _started(folder, model)
    exact = model.architecture if to_evaluate and isinstance(model, Bundle) else None
    if started and exact not in (None, started.architecture) and set(started.roles.values()) - {"unseen"}:
        return build_corpus(sources, clones, folder / "evaluation", model, to_evaluate)  # its shards are for training
    (folder / "mined").mkdir(parents=True, exist_ok=True)
    mined: dict[str, list[Path]] = {}
    parts = {}
    jobs: list[_Job] = []
    for source in sources:
        if is_folder_of_diffs(origin := Path(source.source)):
            planned = list(_plan_diffs(source.name, origin, folder))
            parts[source.name] = len(planned)
        else:
            planned = [_plan_clone(source, source.clone_in(clones), folder)]
        mined[source.name] = [path for path, _ in planned]
        jobs += [job for path, job in planned if not path.exists()]
    in_parallel("Reading", jobs)
    _report_unread(folder, [path for name in parts for path in mined[name]])

    roles = {source.name: source.role for source in sources}
    corpus = started or _describe(
        folder, model, [path for name in mined if roles[name] == "train" for path in mined[name]]
    )
    read_as = exact or with_surroundings(corpus.architecture)
    if started and read_as != started.architecture:
        shutil.rmtree(folder / "shards", ignore_errors=True)
    elif to_evaluate:
        roles, parts = corpus.roles | roles, corpus.parts | parts
    corpus = replace(corpus, architecture=read_as, roles=roles, parts=parts)
    corpus.save()
    in_parallel(
        "Encoding",
        [
            partial(write_shard, corpus, name, path, shard)
            for name, paths in mined.items()
            for path, shard in zip(paths, corpus.shard_paths(name), strict=True)
            if not shard.exists()
        ],
    )
    return corpus


def _plan_clone(source: Source, clone: Path, folder: Path) -> tuple[Path, _Job]:
    head = None
    with suppress(GitError):
        head = Git(clone).find_commit("HEAD")
    if not head:
        raise CcbertError(
            f"{clone} is neither a git repository with commits nor a folder of .diff or .patch files; check the path."
        )
    version = f"{source.role[0]}{database.FORMAT}-{head}"  # labels follow the index's rules
    path = _mined_path(folder, file_stem(source.name), version)
    return path, partial(_mine_clone, clone, source.role, path)


def _plan_diffs(name: str, origin: Path, folder: Path) -> Iterator[tuple[Path, _Job]]:
    for number, (version, files) in enumerate(parts_of(origin)):
        path = _mined_path(folder, file_stem(name, number), version)
        if not path.exists():  # on disk, as the names of a million files would fill memory
            path.with_suffix(".files").write_text(json.dumps(files))
        yield path, partial(_mine_diffs, origin, path)


def _mined_path(folder: Path, stem: str, version: str) -> Path:
    """Clears away what was made from another version."""
    path = folder / "mined" / f"{stem}@{FORMAT}-{version[:SHORT_DIGITS]}.jsonl.gz"
    if not path.exists():
        shards = list(folder.glob(f"shards/*/{stem}.safetensors"))
        for outdated in (*path.parent.glob(f"{stem}@*"), *map(repeats_path, shards), *shards):
            outdated.unlink(missing_ok=True)
    return path


def _mine_clone(clone: Path, role: str, path: Path) -> None:
    write_examples(path, mine_clone(clone, role))


def _mine_diffs(origin: Path, path: Path) -> None:
    def examples() -> Iterator[Example]:
        faults: list[str] = []
        yield from read_diffs(origin, json.loads(path.with_suffix(".files").read_bytes()), faults)
        path.with_suffix(".unread").write_text("".join(f"{printable(fault)}\n" for fault in faults), encoding="utf-8")

    write_examples(path, examples())
    path.with_suffix(".files").unlink()


def _report_unread(folder: Path, mined: Sequence[Path]) -> None:
    listing = folder / "unread.txt"
    faults = b"".join(path.with_suffix(".unread").read_bytes() for path in mined)
    listing.unlink(missing_ok=True)
    if count := faults.count(b"\n"):
        listing.write_bytes(faults)
        print(f"Left out {count:,} of the diffs; {printable(str(listing))} says why.", file=sys.stderr)


def _started(folder: Path, model: Bundle | str) -> Corpus | None:
    if not is_corpus(folder):
        return None
    corpus = open_corpus(folder)
    if not (corpus.is_for(model) if isinstance(model, Bundle) else corpus.preset == model):
        raise CcbertError(f"{folder} holds a corpus for another model; choose another folder.")
    return corpus


def _describe(folder: Path, model: Bundle | str, training: Sequence[Path]) -> Corpus:
    if isinstance(model, Bundle):
        return Corpus(folder, None, model.architecture, model.vocabulary.definition, {})
    preset = PRESETS[model]
    vocabulary = build_vocabulary(preset, training)
    architecture = replace(preset.architecture, vocabulary_size=vocabulary.size)
    return Corpus(folder, model, architecture, vocabulary.definition, {})
