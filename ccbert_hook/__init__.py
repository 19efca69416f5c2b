"""Warns, at `git commit`, that a change is likely to introduce a defect."""
