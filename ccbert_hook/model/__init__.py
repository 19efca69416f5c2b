"""From hunks to scores: the encoding, the network, its back ends, the risk formula and the bundle format."""
