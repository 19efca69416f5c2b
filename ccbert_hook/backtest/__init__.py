"""Scores past commits as the hook would have: to set the levels, and to test the warnings."""
