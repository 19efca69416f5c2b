"""Trains the ranker of slips, and measures the findings that it lets through."""
