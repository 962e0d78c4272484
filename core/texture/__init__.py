"""A head's UV square, and the images painted on it."""
