"""Assessments as text, JSON, SARIF and Markdown."""
