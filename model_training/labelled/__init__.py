"""Commits and patches that come with labels."""
