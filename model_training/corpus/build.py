"""Mines, then encodes, a list of repositories. A stopped build resumes with those that it had not finished."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle
from model_training.corpus.examples import write_examples
from model_training.corpus.layout import Corpus, is_corpus, open_corpus
from model_training.corpus.manifest import Repository
from model_training.corpus.mining import mine
from model_training.corpus.shards import write_shard
from model_training.corpus.vocabulary import build_vocabulary
from model_training.presets import PRESETS


def build_corpus(repositories: Sequence[Repository], clones: Path, folder: Path, model: Bundle | str) -> Corpus:
    """`model` is the bundle to encode for, or the name of a preset that gets a new vocabulary."""
    mined = {repository.name: folder / "mined" / f"{repository.file_stem}.jsonl.gz" for repository in repositories}
    (folder / "mined").mkdir(parents=True, exist_ok=True)
    unmined = [(one, clones, mined[one.name]) for one in repositories if not mined[one.name].exists()]
    _in_parallel("Mining", _mine_to_file, unmined)
    corpus = _describe(folder, model, {repository.name: repository.role for repository in repositories}, mined)
    corpus.save()
    unencoded = [(corpus, name, path) for name, path in mined.items() if not corpus.shard_path(name).exists()]
    _in_parallel("Encoding", write_shard, unencoded)
    return corpus


def _describe(folder: Path, model: Bundle | str, roles: dict[str, str], mined: dict[str, Path]) -> Corpus:
    if is_corpus(folder):
        started = open_corpus(folder)
        if isinstance(model, Bundle):
            is_same = started.reads_like(model.architecture, model.vocabulary.definition)
        else:
            is_same = started.preset == model
        if not is_same:
            raise CcbertError(f"{folder} holds a corpus for another model; choose another folder.")
        return replace(started, roles=started.roles | roles)
    if isinstance(model, Bundle):
        return Corpus(folder, None, model.architecture, model.vocabulary.definition, roles)
    preset = PRESETS[model]
    vocabulary = build_vocabulary(preset, [path for name, path in mined.items() if roles[name] == "train"])
    architecture = replace(preset.architecture, vocabulary_size=vocabulary.size)
    return Corpus(folder, model, architecture, vocabulary.definition, roles)


def _mine_to_file(repository: Repository, clones: Path, path: Path) -> None:
    write_examples(path, mine(repository.clone_in(clones)))


def _in_parallel(label: str, work: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> None:
    if not jobs:
        return
    with ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=_use_one_thread) as pool:
        futures = [pool.submit(work, *job) for job in jobs]
        try:
            for future in track(as_completed(futures), label, total=len(jobs), console=Console(stderr=True)):
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
