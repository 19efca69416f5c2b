"""The `ccbert-hook` commands."""
