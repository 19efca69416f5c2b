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
from model_training.presets import Budget
from model_training.pretraining.run import preset_of, pretrain
from model_training.tasks.defect import finetune_defect


def rebuild_bundle(
    corpus: Corpus, start: Bundle | None, budget: Budget, steps: int | None, out: Path, name: str, device: str
) -> None:
    """With no `start`, the encoder is the corpus's preset, from random weights."""
    unseen = corpus.repositories("unseen")
    if budget.preset or not start:
        schedule = preset_of(corpus, start).pretraining
        schedule, compiled = replace(schedule, steps=steps or schedule.steps), device == "cuda" and not steps
        start = pretrain(corpus, schedule, out / "encoder", device, compiled, start=start)
    made = replace(corpus.seen_by(start), name=name)
    for source in unseen:
        refuse_seen(made, source, recognised(made, [source], corpus.commit_ids(source)))
    finetune_defect(corpus, start, replace(budget.finetuning, steps=steps), out / "defect", name, device, False)
    processes.wait_for_all()
    bundle = load_bundle(out / "defect")
    if processes.is_first():
        bundle.save(out / "bundle")
    if unseen:
        data = Dataset.of(corpus, unseen, device)
        predicted = predict(bundle_network(bundle, device), data, fast=True)
        if processes.is_first():
            report(data, predicted, bundle, out)
