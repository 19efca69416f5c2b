"""The index of a repository's history: where each line came from, and what fixes changed."""
