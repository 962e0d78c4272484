"""Builds the embedded starter model from MakeHuman's CC0 assets."""
