"""Simulated scans with ground truth."""
