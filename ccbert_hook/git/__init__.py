"""The index, commits and patch files, read into one `Change` structure."""
