"""Hunks as the network reads them: windows of token units, and size measures."""
