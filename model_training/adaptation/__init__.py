"""Keeps a repository's own model current, with REPEAT."""
