"""From a corpus to a bundle and its figures. Each stage resumes, and none needs git."""

from dataclasses import replace
from pathlib import Path

from ccbert_hook.model.bundle import Bundle, load_bundle
from ccbert_hook.model.lineage import recognised
from ccbert_hook.model.torch_backend import bundle_network
from model_training import processes
from model_training.corpus.layout import Corpus
from model_training.dataset import Dataset
from model_training.evaluation.predictions import predict
from model_training.evaluation.run import refuse_seen, report
from model_training.presets import PRESETS, Schedule
from model_training.pretraining.run import pretrain
from model_training.tasks.defect import finetune_defect


def rebuild_bundle(
    corpus: Corpus, start: Bundle | str, schedule: Schedule, steps: int | None, out: Path, name: str, device: str
) -> None:
    """Unless `start` is a bundle, an encoder of the corpus's preset is pre-trained first."""
    compiled, unseen = device == "cuda" and not steps, corpus.repositories("unseen")
    if isinstance(start, str):
        pretraining = PRESETS[corpus.require_preset()].pretraining
        start = pretrain(
            corpus, replace(pretraining, steps=steps or pretraining.steps), out / "encoder", device, compiled
        )
    made = replace(corpus.seen_by(start), name=name)
    for source in unseen:
        refuse_seen(made, source, recognised(made, [source], corpus.commit_ids(source)))
    finetune_defect(corpus, start, replace(schedule, steps=steps), out / "defect", name, device, compiled)
    processes.wait_for_all()
    bundle = load_bundle(out / "defect")
    if processes.is_first():
        bundle.save(out / "bundle")
    if unseen:
        data = Dataset.of(corpus, unseen, device)
        predicted = predict(bundle_network(bundle, device), data, fast=True)
        if processes.is_first():
            report(data, predicted, bundle, out)
