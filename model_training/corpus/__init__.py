"""From git repositories to labelled token shards."""
