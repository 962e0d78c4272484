"""Model files, importers and the library of installed models."""
