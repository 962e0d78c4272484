"""Finding a face of unknown pose and size in a scan."""
