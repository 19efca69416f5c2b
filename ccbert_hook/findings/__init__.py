"""Findings from the repository's own history."""
