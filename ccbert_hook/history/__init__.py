"""Where each line came from, and which commits are bug fixes."""
