"""Landmark files of other tools. Their numbers are in the mesh file's own coordinates."""
