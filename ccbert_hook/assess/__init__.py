"""From a `Change` to risks, levels and findings."""
