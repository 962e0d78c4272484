"""The analyses and the gallery, on results on disk or in memory."""
