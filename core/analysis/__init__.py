"""Comparing, recognising and measuring registered heads."""
