"""Checkable statements about one place: fixes that a change undoes, and slips."""
