"""Morphable head models."""
