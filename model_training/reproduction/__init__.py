"""The CCBERT paper's experiments, from pre-training to its tables."""
