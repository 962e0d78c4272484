"""Running tests inside Blender."""
