"""Headfit's own model file, and the files that other models are published as."""
