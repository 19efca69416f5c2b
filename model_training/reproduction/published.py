"""The figures of Zhou et al., ICSME 2023 (arXiv 2309.15474), in percent."""

# AUC and PR for defects; AUC, accuracy and F1 for the other tasks.
RESULTS: dict[str, dict[str, tuple[float | None, ...]]] = {
    "jdt": {"lines added": (67.7, 64.4), "DeepJIT": (67.0, 64.4), "CC2Vec": (66.5, 64.0), "CCBERT": (70.6, 67.4)},
    "platform": {"lines added": (74.7, 53.3), "DeepJIT": (77.1, 57.4), "CC2Vec": (76.1, 55.9), "CCBERT": (83.0, 67.9)},
    "gerrit": {"lines added": (75.0, 18.4), "DeepJIT": (70.3, 13.5), "CC2Vec": (69.9, 13.4), "CCBERT": (76.0, 16.4)},
    "task-1": {
        "lines added": (72.5, 45.3),
        "DeepJIT": (71.5, 45.1),
        "CC2Vec": (70.8, 44.4),
        "CodeBERT": (73.5, 47.9),
        "CCBERT": (76.5, 50.6),
    },
    "patches": {
        "CC2Vec": (78.8, 73.9, 72.0),
        "CACHE": (80.3, 75.4, 78.0),
        "CodeBERT": (None, 78.8, 77.0),
        "CCBERT": (88.4, 81.0, 80.0),
    },
    "dpdk": {
        "PatchNet, on Linux": (93.3, 85.4, 85.2),
        "CC2Vec, on Linux": (95.3, 89.3, 89.3),
        "CodeBERT, on Linux": (None, 90.0, 90.4),
        "CCBERT, on Linux": (96.8, 91.6, 91.8),
    },
}
# The full model, then the ablations in the plan's order.
ABLATION_RESULTS = {
    "task-1": ("Task 1 AUC", "auc", (76.5, 75.1, 74.9, 75.7, 74.7, 72.9)),
    "patches": ("Task 2 F1", "f1", (80.0, 77.9, 75.2, 77.4, 77.0, 72.3)),
    "dpdk": ("Task 3 F1", "f1", (91.8, 91.8, 91.6, 91.8, 91.6, 90.7)),
}
