"""The files that the analyses and the gallery read and write."""
