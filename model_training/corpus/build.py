"""Mines, then encodes, a list of repositories. A stopped build resumes; a clone that has moved on is mined again."""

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
from ccbert_hook.git.process import Git
from ccbert_hook.git.revisions import find_commit
from ccbert_hook.model.bundle import Bundle
from model_training.corpus.examples import write_examples
from model_training.corpus.layout import ID_DIGITS, Corpus, file_stem, is_corpus, open_corpus
from model_training.corpus.manifest import Repository
from model_training.corpus.mining import mine
from model_training.corpus.shards import write_shard
from model_training.corpus.vocabulary import build_vocabulary
from model_training.presets import PRESETS


def build_corpus(
    repositories: Sequence[Repository], clones: Path, folder: Path, model: Bundle | str, keep_others: bool = False
) -> Corpus:
    """`model` is the bundle to encode for, or the name of a preset that gets a new vocabulary."""
    started = _started(folder, model)
    (folder / "mined").mkdir(parents=True, exist_ok=True)
    mined, unmined = {}, []
    for repository in repositories:
        clone = repository.clone_in(clones)
        if not (head := find_commit(Git(clone), "HEAD")):
            raise CcbertError(f"{clone} is not a git repository with commits; check the path, or take it off the list.")
        stem = file_stem(repository.name)
        path = mined[repository.name] = folder / "mined" / f"{stem}@{head[:ID_DIGITS]}.jsonl.gz"
        if not path.exists():
            unmined.append((clone, path))
            shards = folder.glob(f"shards/*/{stem}.safetensors")
            for outdated in (*path.parent.glob(f"{stem}@*"), *shards):
                outdated.unlink()
    _in_parallel("Mining", _mine_to_file, unmined)
    roles = {repository.name: repository.role for repository in repositories}
    corpus = started or _describe(folder, model, [path for name, path in mined.items() if roles[name] == "train"])
    corpus = replace(corpus, roles=corpus.roles | roles if keep_others else roles)
    corpus.save()
    unencoded = [(corpus, name, path) for name, path in mined.items() if not corpus.shard_path(name).exists()]
    _in_parallel("Encoding", write_shard, unencoded)
    return corpus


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


def _mine_to_file(clone: Path, path: Path) -> None:
    write_examples(path, mine(clone))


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
