"""Landmarks of a registered head: read off it, marked on it, or matched to it."""
