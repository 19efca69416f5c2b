"""The repository's source as it stands after a change: the edited files, and a search of all the others."""
