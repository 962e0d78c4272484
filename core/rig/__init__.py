"""Expressions and shape edits for registered heads."""
