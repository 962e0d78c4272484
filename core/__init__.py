"""The algorithms: numpy and scipy only, with no Blender and no files."""
