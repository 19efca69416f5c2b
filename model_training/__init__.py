"""Builds, trains and measures CCBERT bundles. Needs the `train` extra."""
