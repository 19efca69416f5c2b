"""The network, its NumPy and torch back ends, and the bundle format."""
