"""The `ccbert-hook` commands. They import what they need when run, since start-up is most of a commit's wait."""
