"""Files in and out, for Blender and the command line alike."""
