"""The analyses on results, galleries and study files: what both shells and the Python API call."""
