"""Accuracy, always beside that of counting lines."""
