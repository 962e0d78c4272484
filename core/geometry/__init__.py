"""Meshes, transforms and closest points."""
