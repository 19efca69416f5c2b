"""CCBERT's four self-supervised objectives."""
