"""What lines of source mean: code, comments, reformatting and renaming."""
